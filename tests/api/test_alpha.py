"""The last of two or four channels passes, unless it is declared a band."""

import copy
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors

from physaug_cuda import BatchPhysAug, PhysAug, map_images, physaug, reference
from tests.api.test_dlpack import Plain, on_host
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images


def seeded(call, *arguments):
    torch.manual_seed(1)
    return call(*arguments)


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_colours_come_out_as_they_would_alone(dtype, layout, channels, device):
    images, aug = make_images((2, channels, 9, 300), dtype, layout, device), PhysAug("paper")
    out = seeded(aug, images)
    assert out.stride() == images.stride()
    assert torch.equal(out[:, -1].double(), images[:, -1].double())
    assert_matches(out[:, :-1], seeded(aug, images[:, :-1]))
    params = seeded(aug.sample, 2, channels, device)
    assert torch.equal(physaug(images, params).double(), out.double())
    assert_matches(physaug(images, params, "reference"), out)


@pytest.mark.parametrize("channels", [2, 4])
def test_an_array_gives_what_pil_gives(channels):
    pixels = make_images((channels, 9, 11), torch.uint8).permute(1, 2, 0).contiguous().numpy()
    expected = np.asarray(seeded(PhysAug(), Image.fromarray(pixels)))
    np.testing.assert_array_equal(seeded(PhysAug(), pixels), expected)
    np.testing.assert_array_equal(on_host(seeded(PhysAug(), Plain(pixels))), expected)


def test_a_clip_and_a_gradient():
    clip = make_images((3, 4, 9, 11))
    assert torch.equal(PhysAug()(tv_tensors.Video(clip))[:, 3], clip[:, 3])
    PhysAug()(clip.requires_grad_())[:, 3].sum().backward()
    assert clip.grad.mean((0, 2, 3)).tolist() == [0, 0, 0, 1]


def test_four_bands_on_request_and_from_params_that_were_drawn_for_four():
    image, aug = make_images((4, 9, 11)), PhysAug(alpha=False)
    out = seeded(aug, image)
    assert (out != image).flatten(1).any(dim=1).all()
    assert torch.equal(physaug(image, seeded(aug.sample, 1, 4)), out)
    for twin in (copy.deepcopy(aug), pickle.loads(pickle.dumps(aug))):
        assert torch.equal(seeded(twin, image), out)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("mean", "std", "scale", "shift"),
    [(0.5, 0.25, 4, -2), ([0.5] * 3, [0.25] * 3, 1, 0), ([0.5] * 4, [0.25] * 3 + [0.5], 2, -1)],
)
def test_the_batch_module_normalises_alpha_only_if_it_has_values_for_it(
    mean, std, scale, shift, training, device
):
    images = [make_images((4, 9, width), torch.uint8, device=device) for width in (11, 6)]
    module = BatchPhysAug(mean=mean, std=std).train(training)
    colours = seeded(BatchPhysAug(mean=0.5, std=0.25).train(training), [x[:3] for x in images])
    out = seeded(module, images)
    assert_matches(out[:, :3], colours)
    assert_matches(out[1, 3, :, :6], images[1][3] / 255 * scale + shift)
    assert not out[1, :, :, 6:].any()


def test_the_batch_module_takes_four_bands_on_request():
    images, module = make_images((2, 4, 9, 11)), BatchPhysAug(mean=0, std=1, alpha=False)
    assert_matches(seeded(module, images), reference.physaug(images, seeded(module.sample, 2, 4)))
    assert not torch.equal(module(images)[:, 3], images[:, 3])


def test_a_function_of_ones_own_sees_no_alpha():
    image = torch.full((4, 2, 2), 0.25)
    for alpha, expected in [(True, [0.75, 0.75, 0.75, 0.25]), (False, [0.75] * 4)]:
        out = map_images(lambda: 1, lambda colours, top: top - colours, image, alpha=alpha)
        assert out[:, 0, 0].tolist() == expected


def test_a_number_is_not_taken_for_the_switch():
    with pytest.raises(TypeError, match="True or False"):
        PhysAug(alpha=0.5)
