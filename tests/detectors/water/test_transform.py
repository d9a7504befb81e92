import pickle

import pytest
import torch
from PIL import Image
from scipy.stats import chisquare
from torch.utils.data import DataLoader, Dataset
from torchvision import tv_tensors
from torchvision.transforms import v2

from detectors.water.transform import WaterTransfer
from detectors.water.types import TYPES
from physaug_cuda.io import InputError
from tests.support import make_images


def seeded(transform, *inputs):
    torch.manual_seed(1)
    return transform(*inputs)


def test_originals_and_the_seven_types_come_in_equal_shares_and_type_8_never(styles):
    # `colour` gives a black pixel its style's mean, which tells the type.
    black = torch.zeros(3, 1, 1, dtype=torch.uint8)
    marks = [WaterTransfer(k, engine="colour", styles=styles)(black) for k in (0, *TYPES)]
    drawn = WaterTransfer(engine="colour", styles=styles)(black.expand(800, 3, 1, 1))
    counts = [int((drawn == mark).flatten(1).all(1).sum()) for mark in marks]
    assert (sum(counts), counts[8]) == (800, 0)
    assert chisquare(counts[:8]).pvalue > 0.001


def test_all_but_the_image_passes_through():
    image = make_images((3, 20, 30), torch.uint8)
    target = {
        "boxes": tv_tensors.BoundingBoxes([[1, 2, 9, 8]], format="XYXY", canvas_size=(20, 30)),
        "masks": tv_tensors.Mask(torch.ones(3, 20, 30)),
        "labels": torch.tensor([1]),
    }
    for given in (image, tv_tensors.Image(image)):
        result, passed = seeded(v2.Compose([WaterTransfer(2)]), given, target)
        assert type(result) is type(given)
        assert torch.equal(result, seeded(WaterTransfer(2), image))
        assert not torch.equal(result, image)
        assert all(passed[key] is target[key] for key in target)


def test_a_pil_image_gets_the_tensors_pixels():
    image = make_images((3, 20, 30), torch.uint8)
    result = seeded(WaterTransfer(8), v2.functional.to_pil_image(image))
    assert torch.equal(v2.functional.pil_to_tensor(result), seeded(WaterTransfer(8), image))


def test_an_rgba_array_gets_the_tensors_pixels_and_keeps_its_alpha():
    image = make_images((4, 20, 30), torch.uint8)
    result = torch.from_numpy(seeded(WaterTransfer(8), image.permute(1, 2, 0).numpy()))
    assert torch.equal(result[..., :3].permute(2, 0, 1), seeded(WaterTransfer(8), image[:3]))
    assert torch.equal(result[..., 3], image[3])


def test_it_finds_the_image_as_physaug_does():
    image, mask = make_images((3, 20, 30)), Image.new("RGB", (30, 20))
    result = seeded(WaterTransfer(2), {"mask": mask, "image": image})
    assert result["mask"] is mask
    assert torch.equal(result["image"], seeded(WaterTransfer(2), image))


def test_a_stereo_pair_shares_a_draw_and_a_detection_batch_does_not():
    view = tv_tensors.Image(make_images((3, 20, 30)))
    assert torch.equal(*WaterTransfer(1)(view, view))
    images, _ = WaterTransfer(1)([view.data] * 2, [{}, {}])
    assert len(torch.stack([view, *images]).unique(dim=0)) == 3


def test_each_image_has_its_own_draw_and_the_frames_of_a_clip_share_one():
    images = torch.rand(3, 8, 8).expand(2, 2, 3, 8, 8)
    assert len(WaterTransfer(1)(images).flatten(0, 1).unique(dim=0)) == 4
    clips = WaterTransfer(1)(tv_tensors.Video(images))
    assert torch.equal(clips[:, 0], clips[:, 1])
    assert not torch.equal(clips[0], clips[1])


def test_pickling_and_autocast_change_nothing():
    image, transform = torch.rand(3, 9, 9), WaterTransfer(3)
    expected = seeded(transform, image)
    assert torch.equal(seeded(pickle.loads(pickle.dumps(transform)), image), expected)
    with torch.autocast("cpu"):
        assert torch.equal(seeded(transform, image), expected)


class Grey(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return WaterTransfer(1)(torch.full((3, 8, 8), 0.5))


def test_workers_and_epochs_draw_anew():
    loader = DataLoader(Grey(), num_workers=2, multiprocessing_context="fork")
    assert len(torch.cat([*loader, *loader]).unique(dim=0)) == 8


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (torch.rand(8, 8, 3), "movedim"),
        (torch.rand(1, 8, 8), "RGB"),
        (Image.new("L", (8, 8)), "RGB"),
        (torch.full((3, 8, 8), 200.0), "0..1"),
        (torch.full((3, 8, 8), -0.4), "0..1"),
        (torch.ones(3, 8, 8, dtype=torch.uint16), "uint8 or floats"),
        ((torch.rand(3, 8, 8), torch.rand(3, 8, 8)), "tv_tensors.Mask"),
    ],
)
def test_what_is_no_rgb_image_is_refused(image, message):
    with pytest.raises((TypeError, ValueError), match=message):
        WaterTransfer(0)(image)


def test_an_unknown_type_is_refused():
    with pytest.raises(InputError, match="1 to 8"):
        WaterTransfer(9)
