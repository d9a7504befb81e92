"""Each effect after PhysAug against its plain torch form. A new effect is in here by itself."""

import dataclasses
import math

import pytest
import torch
from torchvision.tv_tensors import Video

from physaug_cuda import BatchPhysAug, PhysAug, check, physaug, reference
from physaug_cuda.effects import POINTWISE
from tests.operators import test_batch
from tests.operators.conftest import SANITIZED
from tests.operators.test_clips import fading
from tests.operators.test_physaug import LOUD, compare
from tests.operators.views import VIEWS
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images

ALONE_OR_AFTER = pytest.mark.parametrize("steps", [False, True], ids=["alone", "after physaug"])


@pytest.fixture(params=list(POINTWISE))
def effect(request):
    return request.param


def settings_for(effect, steps):
    return {effect: True, "physaug": steps, **(LOUD if steps else {})}


@ALONE_OR_AFTER
@pytest.mark.parametrize("width", [48, 45], ids=["aligned", "odd"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_layout(device, effect, dtype, layout, width, steps):
    images = make_images((2, 3, 38, width), dtype, layout, device)
    result = compare(images, **settings_for(effect, steps))
    assert result.stride() == images.stride()
    assert not torch.equal(result, images)


@SANITIZED
@ALONE_OR_AFTER
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "shape",
    [(3, 1, 1), (3, 9, 1), (1, 1, 9), (2, 5, 11), (4, 13, 17), (7, 6, 9), (3, 70, 2200)],
    ids=str,
)
def test_any_size_and_number_of_channels(device, effect, shape, layout, steps):
    compare(make_images((1, *shape), torch.uint8, layout, device), **settings_for(effect, steps))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "steps",
    [{"preset": "paper"}, {"particles": 2}, {"kernel_size": 5}, {"kernel_size": 15}],
    ids=str,
)
def test_after_each_way_of_doing_physaug(device, effect, steps, layout):
    images = make_images((2, 3, 21, 40), torch.uint8, layout, device)
    compare(images, **settings_for(effect, True) | steps)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view(device, effect, view):
    compare(VIEWS[view](make_images((2, 3, 10, 32), device=device)), **settings_for(effect, 0.5))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64], ids=str)
def test_a_batch_whose_images_drew_different_effects(device, effect, dtype):
    images = make_images((40, 3, 6, 16), dtype, device=device)
    images = images + 1e-12 if dtype == torch.float64 else images
    each = {name: {"p": 0.5} for name in POINTWISE}
    params = PhysAug(p=0.8, physaug=0.5, **each).sample(40, 3, device)
    flags = torch.stack([params.applied, getattr(params, effect)["applied"]], dim=1)
    assert len(flags.unique(dim=0)) == 4
    result = physaug(images, params)
    assert_matches(result, reference.physaug(images, params))

    others = torch.stack([getattr(params, name)["applied"] for name in POINTWISE]).any(dim=0)
    without = physaug(images, dataclasses.replace(params, **dict.fromkeys(POINTWISE)))
    assert torch.equal(result[~others], without[~others])
    assert torch.equal(result[~others & ~params.applied], images[~others & ~params.applied])


@ALONE_OR_AFTER
@pytest.mark.parametrize(
    "sizes", [test_batch.RAGGED, test_batch.ALIGNED], ids=["ragged", "aligned"]
)
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_normalising_and_padding_a_list(device, effect, dtype, channels_last, sizes, steps):
    form = {"dtype": dtype, "channels_last": channels_last, "size_divisible": 16}
    module = BatchPhysAug(p=0.8, **form, **settings_for(effect, steps))
    for layout in LAYOUTS:
        images = [make_images((3, *size), torch.uint8, layout, device) for size in sizes]
        test_batch.compare(module, images)


@ALONE_OR_AFTER
def test_clips_with_alpha(device, effect, steps):
    clips = fading((2, 3, 4, 10, 24), torch.uint8, "channels_last", device)
    params = PhysAug(**settings_for(effect, steps)).sample(2, 4, device)
    result = physaug(Video(clips), params)
    assert torch.equal(result[:, :, 3], clips[:, :, 3])
    assert_matches(result, reference.physaug(clips, params))


def test_the_overshoot_of_a_resize_is_clipped(device, effect):
    images = make_images((1, 3, 5, 19), device=device) * 1.7 - 0.25
    compare(images, **settings_for(effect, False))


@SANITIZED
@pytest.mark.parametrize("value", [3e38, -3e38, 1e-45])
def test_extreme_values_give_an_image_in_range(device, effect, value):
    params = PhysAug(**settings_for(effect, False)).sample(1)
    values, images = getattr(params, effect), make_images((1, 3, 5, 19), device=device)
    for name in [name for name, x in values.items() if x.is_floating_point()]:
        extreme = {**values, name: torch.full_like(values[name], value)}
        result = physaug(images, dataclasses.replace(params, **{effect: extreme}))
        assert 0 <= result.min() <= result.max() <= 1, name


@pytest.mark.parametrize(
    "on",
    [
        "cpu",
        pytest.param("emulated", marks=pytest.mark.slow),
        pytest.param("cuda", marks=pytest.mark.cuda),
    ],
)
def test_a_bad_image_or_value_is_an_error(effect, on, request):
    wait = request.getfixturevalue("emulate")().check if on == "emulated" else check
    images = make_images((2, 3, 5, 19), device="cuda" if on == "cuda" else "cpu")
    params = PhysAug(**settings_for(effect, False)).sample(2)
    with pytest.raises(ValueError, match=r"must lie in 0\.\.1"):  # noqa: PT012
        physaug(images * 255, params)
        wait()
    [*getattr(params, effect).values()][-1][1] = math.nan
    with pytest.raises(ValueError, match="parameters hold NaN"):  # noqa: PT012
        physaug(images, params)
        wait()


def test_every_device_draws_the_same_from_a_seed(device, effect, monkeypatch):
    def draw(on):
        generator = torch.Generator().manual_seed(5)
        return PhysAug(p=0.5, generator=generator, **{effect: {"p": 0.5}}).sample(70, 3, on)

    here = draw(device).to("cpu")
    monkeypatch.undo()
    torch.testing.assert_close(here.as_dict(), draw("cpu").as_dict(), atol=1e-5, rtol=1e-5)
