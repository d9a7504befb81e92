"""The fused operator against the reference."""

import dataclasses

import pytest
import torch

from physaug_cuda import Params, PhysAug, physaug, reference
from tests.operators.conftest import SANITIZED
from tests.operators.views import VIEWS
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images

# Waves that are strong enough for any mistake in them to show.
LOUD = {"strength": (1.0, 3.0), "depth": (0.3, 1.0), "airlight": (-0.1, 0.2), "mix": (0.4, 0.9)}


def compare(images, preset="official", tolerance=1e-4, **settings):
    params = PhysAug(preset, alpha=False, **settings).sample(*images.shape[:2], images.device)
    before = images.cpu().clone()
    result = physaug(images, params, "native")
    assert_matches(result, reference.physaug(before, params), tolerance)
    assert torch.equal(images.cpu(), before)
    return result


@pytest.mark.parametrize("width", [48, 45], ids=["aligned", "odd"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("preset", ["official", "paper"])
def test_every_dtype_and_layout(device, preset, dtype, layout, width):
    images = make_images((2, 3, 38, width), dtype, layout, device)
    assert compare(images, preset, **LOUD).stride() == images.stride()


@SANITIZED
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize(
    "size",
    [(1, 1), (1, 9), (9, 1), (2, 2), (3, 8), (5, 11), (13, 17), (131, 7), (6, 1545)],
    ids=str,
)
def test_small_and_thin_images(device, size, dtype, layout):
    compare(make_images((1, 3, *size), dtype, layout, device), **LOUD)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("channels", [1, 2, 4, 7])
def test_any_number_of_channels(device, channels, layout):
    compare(make_images((2, channels, 9, 37), layout=layout, device=device), noise=True, **LOUD)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"particles": 0},
        {"particles": 3},
        {"particles": 2, "noise": True},
        {"stretch": False, "sigma": 0.2},
        {"illumination": False},
        {"occlusion": False},
        {"gain": (0.5, 2.0)},
        {"center": (-3.0, 40.0), "depth": 1.0, "strength": 4.0},
        {"p": 0.5},
        {"kernel_size": 1},
        {"kernel_size": 5},
        {"kernel_size": 9, "p": 0.5},
        {"kernel_size": 31},
        {"kernel_size": 63},
    ],
    ids=str,
)
def test_every_setting(device, settings, layout):
    compare(make_images((4, 3, 35, 40), layout=layout, device=device), **settings)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("kernel_size", [5, 15])
def test_large_kernels_in_every_dtype(device, kernel_size, dtype):
    compare(make_images((1, 3, 21, 30), dtype, device=device), kernel_size=kernel_size, **LOUD)


@SANITIZED
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_gives_exactly_what_its_copy_gives(device, view, dtype):
    images = make_images((2, 3, 10, 32), dtype, device=device)
    params = PhysAug(**LOUD).sample(2, 3, device)
    assert torch.equal(physaug(VIEWS[view](images), params), physaug(images, params))


@pytest.mark.parametrize(
    "shape", [(1, 3, 9, 24), (2, 1, 9, 24), (2, 3, 1, 24), (2, 3, 9, 1)], ids=str
)
def test_expanded_images(device, shape):
    compare(make_images(shape, device=device).expand(2, 3, 9, 24), **LOUD)


@SANITIZED
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_image_of_several_bands_and_tiles(device, layout):
    compare(make_images((1, 3, 150, 1600), torch.uint8, layout, device), **LOUD)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_skipped_image_keeps_every_bit(device, dtype):
    images = make_images((2, 3, 7, 19), dtype, device=device)
    if dtype == torch.float64:
        images = images + 1e-12
    result = physaug(images, PhysAug(p=0).sample(2, 3, device))
    assert torch.equal(result.cpu(), images.cpu())


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("size", [(1, 1), (12, 20)], ids=str)
def test_flat_images(device, size, level):
    compare(torch.full((2, 3, *size), level, device=device))


@pytest.mark.parametrize("contrast", [1.0, 0.05])
@pytest.mark.parametrize("kernel_sum", [0.0, 1e-4, 0.01, 1.0])
@pytest.mark.parametrize("scale", [1e-3, 1.0, 1e6])
def test_uint8_stays_exact_where_the_kernel_cancels_a_smooth_image(
    device, scale, kernel_sum, contrast
):
    # The hardest case for x86's 16-bit taps: what is left of g is far smaller than any one term.
    y, x = torch.meshgrid(torch.linspace(0, 1, 90), torch.linspace(0, 1, 120), indexing="ij")
    hill = contrast * 255 * (y * (1 - y) * x * (1 - x) * 16)
    images = hill.round().byte().expand(6, 1, 90, 120).to(device)
    params = PhysAug().sample(6, 1, device)
    kernel = params.kernel - params.kernel.mean(dim=(1, 2), keepdim=True) + kernel_sum / 9
    params = dataclasses.replace(params, kernel=kernel * scale)
    for index, result in enumerate(physaug(images, params)):
        assert_matches(result, reference.physaug(images[index].cpu(), params[index]))


def test_uint8_with_a_kernel_of_zeros(device):
    compare(make_images((1, 3, 9, 20), torch.uint8, device=device), sigma=0, identity=0, **LOUD)


def test_an_empty_batch(device):
    for kernel_size in (3, 9, 63):
        compare(torch.empty(0, 3, 40, 40, device=device), kernel_size=kernel_size)


def test_images_and_channels_share_nothing(device):
    images = make_images((3, 3, 8, 16), device=device)
    params = PhysAug(**LOUD).sample(3, 3, device)
    before = physaug(images, params)
    images[1, 2] *= 0.1
    changed = (physaug(images, params) != before).flatten(2).any(dim=2)
    assert changed.nonzero().tolist() == [[1, 2]]


def test_worked_by_hand(device):
    # Each sample less its right neighbour is (−0.2, −0.4, 0.7); the magnitudes stretch over 0..1.
    kernel = torch.tensor([[[0.0, 0, 0], [0, 1, -1], [0, 0, 0]]])
    silent = torch.zeros(1, 1, 1)
    params = Params(kernel, silent, silent, silent, torch.zeros(1, 2), depth=0.0, airlight=0.0)
    images = torch.tensor([[[[0.1, 0.3, 0.7]]]], device=device)
    assert physaug(images, params).flatten().tolist() == pytest.approx([0, 0.4, 1], abs=3e-5)

    # 0.5·2·(0, 0.4, 1) + 0.5·(0.1, 0.3, 0.7) = (0.05, 0.55, 1.35), clipped, less 0.1, clipped.
    params = dataclasses.replace(params, mix=0.5, gain=2.0, airlight=-0.1)
    assert physaug(images, params).flatten().tolist() == pytest.approx([0, 0.45, 0.9], abs=3e-5)


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_every_device_draws_the_same_from_a_seed(device, preset, monkeypatch):
    def draw(on):
        generator = torch.Generator().manual_seed(5)
        return PhysAug(preset, p=0.5, particles=2, generator=generator).sample(70, 3, on)

    here = draw(device).to("cpu")
    monkeypatch.undo()
    for name, expected in draw("cpu").as_dict().items():
        torch.testing.assert_close(getattr(here, name), expected, atol=1e-5, rtol=1e-5)
