"""BatchPhysAug's one pass against its steps, taken one by one."""

import pytest
import torch

from physaug_cuda import BatchPhysAug, reference
from tests.support import FULL_SCALE, LAYOUTS, assert_matches, make_images

RAGGED = [(21, 37), (1, 1), (40, 8), (5, 70)]
ALIGNED = [(21, 40), (33, 8), (4, 64)]


def step_by_step(module, images, params):
    step = module.size_divisible
    height, width = (-(-max(x.shape[axis] for x in images) // step) * step for axis in (1, 2))
    mean, std = (torch.tensor(x).double().view(-1, 1, 1) for x in (module.mean, module.std))
    batch = torch.zeros(len(images), len(images[0]), height, width, dtype=torch.float64)
    for index, image in enumerate(images):
        unit = image.cpu().double() / FULL_SCALE.get(image.dtype, 1)
        if params is not None:
            unit = reference.physaug(unit, params[index])
        batch[index, :, : image.shape[1], : image.shape[2]] = (unit - mean) / std
    return batch.to(module.dtype)


def compare(module, images):
    params = (
        module.sample(len(images), len(images[0]), images[0].device) if module.training else None
    )
    result, expected = module(images, params), step_by_step(module, images, params)
    assert_matches(result, expected)
    assert (result.cpu()[expected == 0] == 0).all()
    layout = torch.channels_last if module.channels_last else torch.contiguous_format
    assert result.is_contiguous(memory_format=layout)


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("sizes", [RAGGED, ALIGNED], ids=["ragged", "aligned"])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_a_list_of_uint8_images(device, dtype, layout, channels_last, sizes, training):
    module = BatchPhysAug(dtype=dtype, channels_last=channels_last, size_divisible=16, strength=3.0)
    compare(
        module.train(training), [make_images((3, *s), torch.uint8, layout, device) for s in sizes]
    )


@pytest.mark.parametrize("size_divisible", [1, 7, 32])
@pytest.mark.parametrize(
    "settings",
    [{"p": 0.5}, {"preset": "paper"}, {"kernel_size": 5}, {"kernel_size": 33, "p": 0.7}],
    ids=str,
)
def test_settings_on_a_batch_and_on_a_list(device, settings, size_divisible):
    module = BatchPhysAug(size_divisible=size_divisible, **settings)
    compare(module, make_images((4, 3, 20, 24), torch.uint8, device=device))
    compare(module, [make_images((3, *size), torch.uint8, device=device) for size in RAGGED])


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    "given", [torch.uint16, torch.float16, torch.float32, torch.float64], ids=str
)
def test_other_dtypes(device, given, dtype, training):
    images = [make_images((3, *size), given, device=device) for size in RAGGED]
    compare(BatchPhysAug(dtype=dtype).train(training), images)


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_list_of_mixed_layouts(device, channels_last):
    layouts = ["channels_last", "channels_first", "channels_last"]
    images = [make_images((3, 9, 16), torch.uint8, layout, device) for layout in layouts]
    module = BatchPhysAug(channels_last=channels_last)
    compare(module, images)
    compare(module, images[1:])


def test_grey_images(device):
    images = [make_images((1, *size), torch.uint8, device=device) for size in RAGGED]
    compare(BatchPhysAug(mean=0.5, std=0.25, channels_last=True), images)


def test_the_stretch_sees_no_padding(device):
    # Padding would bring the minimum down to zero, and this bright image would not reach black.
    bright = torch.tensor([[[200, 225, 250]]], dtype=torch.uint8, device=device)
    module = BatchPhysAug(mean=0, std=1, size_divisible=8, sigma=0, occlusion=False, airlight=0)
    assert module([bright])[0, 0, 0].tolist() == pytest.approx([0, 0.5, 1] + [0] * 5, abs=1e-4)
