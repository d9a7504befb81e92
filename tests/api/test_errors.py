"""Bad input is refused with a message that says what to do."""

import math

import numpy as np
import pytest
import torch
from PIL import Image
from torch._subclasses import FakeTensorMode

import physaug_cuda
from physaug_cuda import (
    BatchPhysAug,
    PhysAug,
    atmospheric_blend,
    physaug,
    planar_waves,
    random_filter,
)
from physaug_cuda._backend import operators
from tests.support import make_images

IMAGES = torch.full((2, 3, 8, 8), 0.5)
WAVES = [torch.ones(2, 1, 3)] * 3
PARAMS = PhysAug().sample(2)
CHECKED_CALLS = {
    "transform": PhysAug(),
    "large kernel": PhysAug(kernel_size=31),
    "lost coin": PhysAug(p=0),
    "function": lambda images: physaug(images, PARAMS),
    "reference": lambda images: physaug(images, PARAMS, "reference"),
    "batch": BatchPhysAug(),
    "batch in eval": BatchPhysAug().eval(),
}
BLOCKS = {
    "filter": lambda images: random_filter(images, images.new_ones(1, 1)),
    "blend": lambda images: atmospheric_blend(images, 1.0, 0.0),
}


@pytest.mark.parametrize("call", CHECKED_CALLS.values(), ids=CHECKED_CALLS)
@pytest.mark.parametrize("value", [255.0, 1.51, -0.3, math.nan, math.inf, -math.inf])
def test_one_float_out_of_range_is_an_error(call, value, device):
    images = make_images((2, 3, 8, 8), device=device)
    images[1, 2, 7, 7] = value
    with pytest.raises(ValueError, match=r"by 255.*normalise after"):  # noqa: PT012
        call(images)
        physaug_cuda.check()  # on CUDA the error comes later


@pytest.mark.parametrize("call", CHECKED_CALLS.values(), ids=CHECKED_CALLS)
def test_the_overshoot_of_a_resize_is_allowed(call, device):
    images = make_images((2, 3, 8, 8), device=device)
    images[0, 0, 0, :2] = torch.tensor([-0.28, 1.5])
    assert call(images).isfinite().all()


@pytest.mark.parametrize("call", BLOCKS.values(), ids=BLOCKS)
def test_the_building_blocks_take_any_range(call, device):
    images = 1000 * make_images((2, 3, 8, 8), device=device) - 500
    assert torch.equal(call(images), images)


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (torch.zeros(20, 30, 3), ValueError, r"\[\.\.\., C, H, W\].*movedim"),
        (torch.zeros(2, 20, 30, 1), ValueError, "movedim"),
        (torch.zeros(20, 30), ValueError, r"image\[None\]"),
        (torch.tensor(0.0), ValueError, r"\[\.\.\., C, H, W\]"),
        (torch.zeros(3, 0, 5), ValueError, "a pixel"),
        (torch.zeros(0, 5, 5), ValueError, "a channel"),
        (torch.zeros(3, 5, 5, dtype=torch.int64), TypeError, "must be uint8.*int64"),
        (torch.zeros(3, 5, 5, dtype=torch.bool), TypeError, "must be uint8.*bool"),
        (torch.zeros(3, 5, 5).to_sparse(), TypeError, "dense"),
        (np.zeros((3, 20, 30)), ValueError, r"\[H, W, C\] or \[H, W\]"),
        (np.zeros((2, 20, 30, 3)), ValueError, r"\[H, W, C\] or \[H, W\]"),
        (np.zeros(5), ValueError, r"\[H, W, C\] or \[H, W\]"),
        (np.zeros((0, 5, 3)), ValueError, "a pixel"),
        (np.zeros((5, 5), np.int16), TypeError, "must be uint8.*int16"),
        (np.zeros((5, 5), object), TypeError, "must be uint8.*object"),
    ],
)
def test_what_is_no_image_is_told_why(image, error, message):
    for call in (PhysAug(), lambda x: PhysAug()(x, "label"), BLOCKS["blend"]):
        with pytest.raises(error, match=message):
            call(image)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: physaug(IMAGES[0], PARAMS), ValueError, "for 2 image.*got 1 image"),
        (lambda: physaug(IMAGES[:, :1], PARAMS), ValueError, "of 3 channel.*of 1 channel"),
        (lambda: physaug(IMAGES, PARAMS.as_dict()), TypeError, "must be a Params"),
        (lambda: physaug(list(IMAGES), PARAMS), TypeError, "a PIL image, got list"),
        (lambda: physaug(IMAGES, PARAMS, "cuda"), ValueError, "'native', 'reference'"),
        (lambda: random_filter(IMAGES, torch.ones(2, 2)), ValueError, "n odd"),
        (lambda: random_filter(IMAGES, torch.ones(3, 3, 3)), ValueError, r"\[2, n, n\]"),
        (lambda: random_filter(IMAGES, torch.ones(3, 5)), ValueError, r"got \[3, 5\]"),
        (lambda: random_filter(IMAGES, 1.0), ValueError, "kernel must have shape"),
        (lambda: random_filter(IMAGES, torch.ones(3, 3), "FFT"), ValueError, "'direct', 'fft'"),
        (lambda: random_filter(Image.new("L", (4, 4)), torch.ones(3, 3)), TypeError, "asarray"),
        (lambda: atmospheric_blend(IMAGES, torch.ones(2), 1), ValueError, "transmission of shape"),
        (lambda: atmospheric_blend(IMAGES, 1, [1, 1]), ValueError, "airlight of shape"),
        (lambda: atmospheric_blend(IMAGES[0], IMAGES, 1), ValueError, "does not broadcast"),
        (lambda: planar_waves(*WAVES, 8), ValueError, r"\(H, W\)"),
        (lambda: planar_waves(*WAVES, (8, 0)), ValueError, r"\(H, W\)"),
        (lambda: planar_waves(*WAVES, (8.0, 8.0)), ValueError, r"\(H, W\)"),
        (lambda: planar_waves(*WAVES, (8, 8), depth=0.2), ValueError, "both center and depth"),
        (lambda: planar_waves(torch.ones(2), *WAVES[1:], (8, 8)), ValueError, r"\[N, P, C\]"),
        (lambda: planar_waves(*WAVES[1:], torch.ones(2), (8, 8)), ValueError, "strength must"),
        (lambda: PhysAug().sample(-1), ValueError, "cannot draw for -1"),
        (lambda: PhysAug().sample(1, 0), ValueError, "0 channels"),
        (lambda: BatchPhysAug()(IMAGES[0]), ValueError, r"\[N, C, H, W\]"),
        (lambda: BatchPhysAug()([]), ValueError, "not empty"),
        (lambda: BatchPhysAug()([IMAGES]), ValueError, "image 0 must have shape"),
        (lambda: BatchPhysAug()([IMAGES[0], IMAGES[1].half()]), ValueError, "image 1 has"),
        (lambda: BatchPhysAug()(IMAGES[:, :1]), ValueError, "mean and std must have one value"),
        (lambda: BatchPhysAug()(IMAGES, PARAMS[0]), ValueError, "for 1 image"),
        (lambda: BatchPhysAug(mean=(124, 116, 104)), ValueError, "by 255"),
        (lambda: BatchPhysAug(std=0), ValueError, "std positive"),
        (lambda: BatchPhysAug(mean=(0.5, 0.5)), ValueError, "mean has 2 values"),
        (lambda: BatchPhysAug(dtype=torch.uint8), ValueError, "dtype must be"),
        (lambda: BatchPhysAug(size_divisible=0), ValueError, "positive integer"),
    ],
)
def test_a_wrong_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_parameters_that_are_not_finite_are_an_error(backend):
    params = PhysAug().sample(2)
    params.angle[1, 0, 2] = math.nan
    with pytest.raises(ValueError, match="parameters hold NaN"):
        physaug(IMAGES, params, backend)


CUDA_CALLS = {
    **{name: call for name, call in CHECKED_CALLS.items() if name != "reference"},
    **BLOCKS,
    "generator": PhysAug(generator=torch.Generator()),
    "fft": lambda images: random_filter(images, images.new_ones(45, 45), "fft"),
    "waves": lambda images: planar_waves(*[images.new_ones(2, 1, 3)] * 3, (8, 8)),
    "sample": lambda images: CHECKED_CALLS["transform"].sample(2, 3, images.device),
}


@pytest.mark.parametrize("call", CUDA_CALLS.values(), ids=CUDA_CALLS)
def test_a_build_without_cuda_refuses_cuda_tensors(call, monkeypatch):
    monkeypatch.setattr(operators, "_WHY_NO_CUDA", "nvcc was not found")
    with FakeTensorMode(allow_non_fake_inputs=True):
        # Wanting a gradient does not open a way round, through the reference.
        has_gradient = not isinstance(call, BatchPhysAug)
        images = torch.empty(2, 3, 8, 8, device="cuda", requires_grad=has_gradient)
        with pytest.raises(RuntimeError, match="cannot take CUDA tensors: nvcc was not found"):
            call(images)
