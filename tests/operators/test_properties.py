"""Any shape, strides, dtype and parameters give what the reference gives, on every device."""

import dataclasses
import math

import pytest
import torch

from physaug_cuda import (
    BatchPhysAug,
    PhysAug,
    atmospheric_blend,
    physaug,
    planar_waves,
    random_filter,
    reference,
)
from physaug_cuda.effects import POINTWISE
from tests.fuzzing import EFFORT
from tests.operators.conftest import SANITIZED
from tests.operators.test_batch import step_by_step
from tests.support import DTYPES, FULL_SCALE, make_images

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies
pytestmark = SANITIZED

SETTINGS = {
    "p": st.sampled_from([1, 0.5]),
    "kernel_size": st.sampled_from([3, 1, 5, 7, 9, 13]),
    "alpha": st.booleans(),
    "stretch": st.booleans(),
    "noise": st.booleans(),
    "particles": st.integers(0, 3),
    "strength": st.floats(0, 4),
    "frequency": st.sampled_from([(-0.5, 0.5), (0, 1000), 0]),
    "center": st.floats(-3, 4),
    **dict.fromkeys(("depth", "mix"), st.floats(0, 1)),
    **dict.fromkeys(("gain", "airlight"), st.floats(-0.5, 1.5)),
    "physaug": st.sampled_from([1, 0.5]),
    **dict.fromkeys(POINTWISE, st.sampled_from([True, {"p": 0.5}])),
}
# Around the vectors' widths, a band's height, and each length at which a line is cut into tiles.
SIZES = st.one_of(
    st.tuples(st.integers(1, 18), st.integers(1, 70)),
    st.tuples(st.integers(62, 70), st.integers(1, 18)),
    st.tuples(
        st.integers(1, 6),
        st.builds(
            int.__add__, st.sampled_from([256, 448, 512, 768, 1536, 2112]), st.integers(-2, 17)
        ),
    ),
)


def a_property(test):
    """Seeded by the test's name, so each device gets its own examples, and the same on each run."""
    unhurried = {"deadline": None, "suppress_health_check": list(hypothesis.HealthCheck)}
    settings = hypothesis.settings(
        max_examples=10 * EFFORT, derandomize=True, database=None, **unhurried
    )
    return settings(hypothesis.given(source=st.data())(test))


def draw_shape(draw):
    torch.manual_seed(draw(st.integers(0, 1000)))
    shape = draw(st.integers(1, 3)), draw(st.sampled_from([3, 1, 2, 4, 5])), *draw(SIZES)
    return shape if shape[1] < 5 or shape[3] > 4 else (*shape[:3], 5)  # or it looks transposed


def draw_view(draw, shape, dtype, device):
    """Images with their axes in any order in memory, each perhaps cropped, skipped or repeated."""
    orders = st.sampled_from([(0, 1, 2, 3), (0, 2, 3, 1)]) | st.permutations(range(4))
    order, strides, size = draw(orders), [0] * 4, 1
    for axis in reversed(order):
        step, gap = draw(st.sampled_from([*[(1, 0)] * 6, (1, 1), (1, 16), (2, 0), (0, 0)]))
        strides[axis] = size * step
        size *= max(step * shape[axis], 1) + gap
    offset = draw(st.integers(0, 3))
    memory = make_images((1, 1, size + offset), dtype, device=device)
    return memory.as_strided(shape, strides, offset)


def assert_near(actual, expected, tolerance):
    """Within `tolerance` of full scale, and one rounding."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    scale = FULL_SCALE.get(actual.dtype)
    limits = (1 + tolerance * scale, 0) if scale else (tolerance, torch.finfo(actual.dtype).eps)
    actual, expected = actual.cpu().double(), expected.cpu().double()
    torch.testing.assert_close(actual, expected, atol=limits[0], rtol=limits[1])


def tolerance_of(images, params):
    """The stretch magnifies the filter's rounding where a channel is nearly flat."""
    filtered = reference.random_filter(
        images.cpu().float() / FULL_SCALE.get(images.dtype, 1), params.kernel
    ).abs()
    span = filtered.amax((-2, -1)) - filtered.amin((-2, -1)) + 1e-5
    return 1e-4 + 1e-6 * (params.kernel.abs().sum((1, 2))[:, None] / span).max().item()


@a_property
def test_physaug(device, source):
    shape = draw_shape(source.draw)
    images = draw_view(source.draw, shape, source.draw(st.sampled_from(DTYPES)), device)
    params = PhysAug(**source.draw(st.fixed_dictionaries({}, optional=SETTINGS))).sample(*shape[:2])
    before = images.cpu().clone()
    result = physaug(images, params)
    assert_near(result, reference.physaug(before, params), tolerance_of(before, params))
    assert torch.equal(images.cpu(), before)


@a_property
def test_a_ragged_batch(device, source):
    draw = source.draw
    count, channels, _, _ = draw_shape(draw)
    channels, dtype = min(channels, 4), draw(st.sampled_from([torch.uint8, *DTYPES]))
    images = [draw_view(draw, (1, channels, *draw(SIZES)), dtype, device)[0] for _ in range(count)]
    module = BatchPhysAug(
        mean=torch.rand(channels),
        std=torch.rand(channels) + 0.5,
        dtype=draw(st.sampled_from(DTYPES[2:])),
        size_divisible=draw(st.sampled_from([1, 5, 8])),
        channels_last=draw(st.booleans()),
        **draw(st.fixed_dictionaries({}, optional=SETTINGS)),
    )
    params = module.sample(count, channels)
    tolerance = 2 * max(tolerance_of(*each) for each in zip(images, params, strict=True))
    assert_near(module(images, params), step_by_step(module, images, params), tolerance)


@a_property
def test_the_filter(device, source):
    shape, size = draw_shape(source.draw), 2 * source.draw(st.integers(0, 8)) + 1
    images = draw_view(source.draw, shape, source.draw(st.sampled_from(DTYPES)), device)
    kernel = torch.randn(shape[0], size, size) / size
    result = random_filter(images, kernel, source.draw(st.sampled_from(["direct", "fft"])))
    assert_near(result, reference.random_filter(images.cpu(), kernel), 1e-5)


@a_property
def test_the_blend(device, source):
    shape, dtype = draw_shape(source.draw), source.draw(st.sampled_from(DTYPES))
    images, operands = draw_view(source.draw, shape, dtype, device), []
    for _ in range(2):
        own = [source.draw(st.sampled_from([side, 1])) for side in shape]
        operands.append(
            draw_view(source.draw, own, source.draw(st.sampled_from(DTYPES[2:5])), device)
        )
    expected = reference.atmospheric_blend(images.cpu(), *(x.cpu() for x in operands))
    assert_near(atmospheric_blend(images, *operands), expected, 1e-6)


@a_property
def test_the_waves(device, source):
    count, channels, *size = draw_shape(source.draw)
    settings = source.draw(st.fixed_dictionaries({}, optional=SETTINGS))
    params = PhysAug(**settings | {"alpha": False}).sample(count, channels, device)
    names = source.draw(st.sampled_from([(), ("seed",), ("center", "depth", "seed")]))
    waves, options = (params.frequency, params.angle, params.strength, size), params.as_dict()
    options = {name: options[name] for name in names}
    assert_near(planar_waves(*waves, **options), reference.planar_waves(*waves, **options), 2e-5)


@pytest.mark.parametrize("value", [3e38, -3e38, 1e-45])
def test_extreme_parameters_give_an_image_in_range(device, value):
    params = PhysAug(noise=True).sample(1)
    for dtype in (torch.uint8, torch.float32):
        images = make_images((1, 3, 5, 19), dtype, device=device)
        for name in [name for name, x in params.as_dict().items() if x.is_floating_point()]:
            extreme = dataclasses.replace(params, **{name: getattr(params, name) * 0 + value})
            result = physaug(images, extreme).float() / FULL_SCALE.get(dtype, 1)
            assert 0 <= result.min() <= result.max() <= 1, name


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("spoilt", range(3), ids=["frequency", "angle", "strength"])
def test_a_wave_that_is_not_finite_does_not_look_like_one(device, spoilt, value):
    waves = torch.ones(3, 1, 1, 2, device=device)
    waves[spoilt, 0, 0, 1] = value
    assert planar_waves(*waves, (5, 19)).isfinite().flatten(2).float().mean(2).tolist() == [[1, 0]]
