"""SeededPhysAug: the same augmentation as the transforms, from seeds that the caller gives."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors

from physaug_cuda import PhysAug, SeededPhysAug, physaug
from tests.api.test_dlpack import Plain, on_host
from tests.support import make_images

SETTINGS = {"preset": "paper", "p": 0.7, "mix": (0.5, 1.0)}


@pytest.mark.parametrize("wrap", [torch.clone, tv_tensors.Image, tv_tensors.Video])
def test_a_transforms_seeds_give_its_pixels(wrap, device):
    images, aug = (
        wrap(make_images((3, 2, 4, 9, 12), torch.uint8, device=device)),
        PhysAug(**SETTINGS),
    )
    torch.manual_seed(1)
    expected = aug(images)
    torch.manual_seed(1)
    params = aug.sample(3 if wrap is tv_tensors.Video else 6, 4, device)
    seeded = SeededPhysAug(**SETTINGS)
    for seeds in (params.seed, params.seed.cpu(), params.seed.tolist(), params.seed.cpu().numpy()):
        result = seeded(images, seeds)
        assert type(result) is type(images)
        assert torch.equal(result, expected)
    assert seeded.sample(params.seed, 4) == params


def test_a_plain_tensor_can_be_clips():
    clips, aug = make_images((2, 3, 3, 9, 12)), SeededPhysAug()
    assert torch.equal(aug(clips, [5, 6], clips=True), aug(tv_tensors.Video(clips), [5, 6]))


def test_every_kind_of_image_gets_the_same_pixels():
    image, aug = make_images((3, 9, 12), torch.uint8), SeededPhysAug()
    array = image.permute(1, 2, 0).numpy()
    expected = physaug(image, aug.sample(7)).permute(1, 2, 0).numpy()
    for result in (aug(array, 7), aug(Image.fromarray(array), 7), on_host(aug(Plain(array), 7))):
        np.testing.assert_array_equal(result, expected)


def test_nothing_but_the_seed_counts(monkeypatch):
    aug, state = SeededPhysAug(), torch.get_rng_state()
    expected = aug.sample(-3)
    assert torch.equal(torch.get_rng_state(), state)
    monkeypatch.setenv("RANK", "2")
    assert pickle.loads(pickle.dumps(aug)).sample(2**64 - 3) == expected
    assert aug.sample(2**40 - 3).kernel.tolist() != expected.kernel.tolist()


def test_salting_gives_the_seeds_that_a_transform_takes_on_another_rank(monkeypatch):
    first = PhysAug().sample(1).seed.item()
    assert SeededPhysAug().salted(first) == first
    monkeypatch.setenv("RANK", "2")
    torch.manual_seed(0)
    assert SeededPhysAug().salted(first) == PhysAug().sample(1).seed.item() != first


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda aug, x: aug(x, 1), ValueError, r"1 seed\(s\) for 2 image"),
        (lambda aug, x: aug(x[0], 1, clips=True), ValueError, "T, C, H, W"),
        (lambda aug, x: aug(x, [0.5, 1.5]), TypeError, "seeds must be"),
        (lambda aug, x: aug(x, torch.rand(2)), TypeError, "seeds must be"),
        (lambda aug, x: aug(x, None), TypeError, "seeds must be"),
        (lambda aug, x: aug(tv_tensors.Mask(x), [1, 2]), TypeError, "is a label"),
        (lambda aug, x: aug(x * 255, [1, 2]), ValueError, "by 255"),
        (lambda aug, x: aug.sample(1, 0), ValueError, "0 channels"),
        (lambda aug, x: SeededPhysAug(generator=None), TypeError, "no setting 'generator'"),
    ],
)
def test_a_wrong_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(SeededPhysAug(), make_images((2, 3, 8, 8)))
