"""A small grid that takes every kernel through each sanitizer, and proof that it does."""

import itertools
import shutil
from pathlib import Path

import pytest
import torch
from torchvision.tv_tensors import Video

from physaug_cuda import BatchPhysAug, PhysAug, physaug, planar_waves, random_filter, reference
from physaug_cuda.effects import POINTWISE
from tests.emulator import client, reach
from tests.operators import test_batch
from tests.operators.conftest import LEVELS, MULTIPROCESSORS
from tests.operators.test_blocks import compare_blend, compare_filter
from tests.operators.test_physaug import LOUD, compare
from tests.operators.views import VIEWS
from tests.support import DTYPES, LAYOUTS, assert_matches, make_images

EFFECTS = dict.fromkeys(POINTWISE, True)
WAYS = [
    {},
    {"mix": 1.0},
    {"noise": True},
    {"noise": True, "mix": 1.0},
    {"p": 0},
    EFFECTS,
    {**EFFECTS, "physaug": 0},
]
FILTERS = [(3, "direct"), (5, "direct"), (7, "direct"), (9, "direct"), (5, "fft")]


def run_the_grid():
    for dtype, layout, width in itertools.product(DTYPES, LAYOUTS, (32, 21)):
        images = make_images((1, 3, 10, width), dtype, layout)
        for way, size in itertools.product(WAYS, (3, 5) if width == 21 else (3,)):
            compare(images, kernel_size=size, **LOUD | way)
        for size, method in FILTERS:
            compare_filter(images, size, method)
        for transmission in (torch.rand(10, width), make_images((3, 10, width), dtype)):
            real = transmission if transmission.is_floating_point() else torch.rand(3, 1, width)
            compare_blend(images, real, torch.rand(3, 1, 1))
        if dtype == torch.uint8:
            for to, size in itertools.product(DTYPES[2:5], (3, 5)):
                form = {
                    "dtype": to,
                    "channels_last": layout != "channels_first",
                    "size_divisible": 8,
                }
                for training in (True, False):
                    module = BatchPhysAug(kernel_size=size, **form).train(training)
                    test_batch.compare(module, [images[0], images[0, :, 3:, :16]])

    for dtype in DTYPES:
        strided = VIEWS["every other column"](make_images((1, 3, 10, 21), dtype))
        compare(strided, kernel_size=9)
        compare(strided)
        compare_filter(strided, 3, "direct")
        narrow = make_images((1, 1, 2, 3), dtype)  # than any vector of floats
        compare_filter(narrow, 3, "direct")
        for way in WAYS:
            compare(narrow, stretch=False, **way)
    clip, params = make_images((2, 4, 10, 21), torch.uint8, "channels_last"), PhysAug().sample(1)
    assert_matches(physaug(Video(clip), params), reference.physaug(clip, params))
    compare(make_images((3, 1, 130, 340), torch.uint8))  # enough for several threads
    waves = (params.frequency, params.angle, params.strength, (10, 21))
    for seed in (None, params.seed):
        assert_matches(planar_waves(*waves, seed=seed), reference.planar_waves(*waves, seed=seed))


@pytest.mark.parametrize("check", MULTIPROCESSORS)
def test_the_grid_launches_every_cuda_kernel(check, emulate):
    emulator = emulate(check)
    emulator.close()  # a new process has launched nothing
    assert len(reach.kernels_not_launched(emulator)) > 100
    run_the_grid()
    assert reach.kernels_not_launched(emulator) == []


@pytest.mark.parametrize("level", LEVELS)
def test_the_grid_runs_every_cpu_loop(level, sanitize):
    emulator = sanitize(level)
    emulator.close()
    counts = Path(emulator.environment["GCOV_PREFIX"])
    shutil.rmtree(counts, ignore_errors=True)
    run_the_grid()
    assert reach.functions_not_run(emulator, level, counts) == []


@pytest.mark.parametrize("level", LEVELS)
def test_reading_one_element_too_far_is_caught(level, sanitize, monkeypatch):
    images, whole = torch.rand(1, 1, 8, 64), client._bytes_of
    sanitize(level)
    monkeypatch.setattr(
        client, "_bytes_of", lambda x: whole(x)[: -4 if x.data_ptr() == images.data_ptr() else None]
    )
    with pytest.raises(client.SanitizerError, match="AddressSanitizer"):
        random_filter(images, torch.ones(3, 3))
