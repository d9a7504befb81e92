"""The three building blocks against the reference."""

import math

import pytest
import torch

from physaug_cuda import PhysAug, atmospheric_blend, planar_waves, random_filter, reference
from tests.operators.conftest import SANITIZED
from tests.operators.views import VIEWS
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images


@pytest.mark.parametrize("size", [(1, 1), (7, 13), (36, 64), (1030, 3), (2, 2051)], ids=str)
@pytest.mark.parametrize("particles", [0, 1, 3])
@pytest.mark.parametrize(
    "extras", [(), ("center", "depth"), ("seed",), ("center", "depth", "seed")]
)
def test_waves(device, extras, particles, size):
    aug = PhysAug("paper", particles=particles, strength=(5.0, 20.0), depth=(0.0, 1.0))
    params = aug.sample(2, 2, device)
    waves = (params.frequency, params.angle, params.strength, size)
    options = {name: getattr(params, name) for name in extras}
    assert_matches(planar_waves(*waves, **options), reference.planar_waves(*waves, **options), 2e-5)


def test_a_wave_worked_by_hand(device):
    # With no frequency the wave is sin(−π/4) everywhere: a norm of 32 over 1024² samples is 1/32.
    zero = torch.zeros(1, 1, 1, device=device)
    waves = planar_waves(zero, zero, zero + 8, (2, 3))
    assert waves.flatten().tolist() == pytest.approx([-0.25] * 6)

    # Pixels at 0, ⅓ and ⅔ of the width lie 0, 2 and 4 σ from a centre in the corner.
    masked = planar_waves(zero, zero, zero + 8, (1, 3), center=zero.new_zeros(1, 2), depth=0.5)
    middle = (math.exp(-2) - math.exp(-8)) / (1 - math.exp(-8))
    assert masked.flatten().tolist() == pytest.approx([-0.25, -0.125 * (1 + middle), -0.125])


def compare_filter(images, size, method):
    real = torch.float64 if images.dtype == torch.float64 else torch.float32
    kernel = torch.randn(len(images), size, size, dtype=real) / size
    result = random_filter(images, kernel, method)
    tolerance = 1e-13 if images.dtype == torch.float64 else 1e-5
    assert_matches(result, reference.random_filter(images.cpu(), kernel), tolerance)
    return result


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("size", "width"), [(3, 40), (3, 37), (7, 37)])
def test_filter_in_every_dtype_and_layout(device, size, width, dtype, layout, method):
    images = make_images((2, 3, 19, width), dtype, layout, device)
    assert compare_filter(images, size, method).stride() == images.stride()


@pytest.mark.parametrize("method", ["direct", "fft", "auto"])
@pytest.mark.parametrize("size", [1, 5, 9, 11, 15, 31, 49, 51])
def test_filter_across_several_tiles(device, size, method):
    compare_filter(make_images((2, 1, 70, 135), device=device), size, method)


@SANITIZED
@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (5, 2), (9, 12)], ids=str)
def test_filter_larger_than_the_image(device, shape, method):
    compare_filter(make_images((2, 2, *shape), device=device), 45, method)


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_filter_of_a_wide_image(device, method):
    compare_filter(make_images((1, 3, 70, 1000), torch.uint8, "channels_last", device), 5, method)


@SANITIZED
@pytest.mark.parametrize(("size", "method"), [(3, "direct"), (5, "direct"), (5, "fft")])
@pytest.mark.parametrize("view", VIEWS)
def test_filter_of_a_view(device, view, size, method):
    compare_filter(VIEWS[view](make_images((2, 3, 10, 32), device=device)), size, method)


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_filter_worked_by_hand(device, method):
    # Not flipped, of any range, and with nothing wrapping around from the far side.
    kernel = torch.tensor([[0.0, 0, 0], [1, 0, 0], [0, 0, 10]])
    images = torch.tensor([[[1.0, 2, 3], [-4, 5, 600]]], device=device)
    result = random_filter(images, kernel, method).flatten().tolist()
    assert result == pytest.approx([50, 6001, 2, 0, -4, 5], abs=2e-3)


def compare_blend(images, transmission, airlight):
    result = atmospheric_blend(images, transmission, airlight)
    expected = reference.atmospheric_blend(images.cpu(), transmission.cpu(), airlight.cpu())
    assert_matches(result, expected, 1e-14 if images.dtype == torch.float64 else 1e-6)
    return result


@pytest.mark.parametrize("width", [40, 37])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_blend_in_every_dtype_and_layout(device, dtype, layout, width):
    images = make_images((2, 3, 19, width), dtype, layout, device)
    own = dtype if dtype.is_floating_point else torch.float32
    transmission = make_images((2, 1, 19, width), own, device=device)
    result = compare_blend(images, transmission, torch.rand(3, 1, 1, device=device))
    assert result.stride() == images.stride()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize(
    "shape",
    [(), (2, 1, 1, 1), (3, 1, 1), (2, 3, 1, 1), (21, 1), (2100,), (21, 2100), (2, 3, 21, 2100)],
    ids=str,
)
def test_blend_broadcasts(device, shape, dtype, layout):
    images = make_images((2, 3, 21, 2100), dtype, layout, device)
    compare_blend(images, torch.rand(shape, device=device), torch.rand(shape, device=device))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(2, 3, 1, 1), (2, 1, 44, 28), (44, 28), (28,), (44, 1)], ids=str)
def test_blend_of_dense_rgb_under_one_light(device, shape, dtype, layout):
    images = make_images((2, 3, 44, 28), dtype, layout, device)
    compare_blend(images, torch.rand(shape, device=device), torch.rand(2, 3, 1, 1, device=device))


@SANITIZED
@pytest.mark.parametrize("view", VIEWS)
def test_blend_of_views(device, view):
    compare_blend(*(VIEWS[view](make_images((2, 3, 10, 32), device=device)) for _ in range(3)))


def test_blend_worked_by_hand(device):
    images = torch.tensor([[[0, 100, 200, 200, 10]]], dtype=torch.uint8, device=device)
    transmission = torch.tensor([0.0, 1.0, 0.25, 9.0, 9.0])
    # The airlight is 102 levels. Past 1 the transmission extrapolates, and integers saturate.
    assert atmospheric_blend(images, transmission, 0.4).tolist() == [[[102, 100, 126, 255, 0]]]
