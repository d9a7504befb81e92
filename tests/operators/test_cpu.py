"""Instruction sets, threads and the NumPy module."""

import os
import subprocess
import sys

import pytest
import torch

from physaug_cuda import (
    BatchPhysAug,
    PhysAug,
    atmospheric_blend,
    build_info,
    physaug,
    planar_waves,
    random_filter,
)
from physaug_cuda._backend import operators
from tests.conftest import REPOSITORY
from tests.support import DTYPES, LAYOUTS, make_images

LEVELS = build_info()["cpu_levels"]
LOWER_LEVELS = LEVELS[: LEVELS.index(build_info()["cpu_level"])]


def python_at(level, *arguments):
    environment = {**os.environ, "PHYSAUG_CPU": level}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, cwd=REPOSITORY, capture_output=True, text=True)


@pytest.mark.parametrize("level", LOWER_LEVELS)
def test_the_operator_tests_pass_at_each_lower_level(level):
    program = f"""
import physaug_cuda, pytest
assert physaug_cuda.build_info()["cpu_level"] == {level!r}
raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", "tests/operators", "-k", "[cpu"]))
"""
    finished = python_at(level, "-c", program)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_misspelt_level_is_refused():
    finished = python_at("avx", "-c", "from physaug_cuda import physaug")
    assert "must be baseline, avx2 or avx512" in finished.stderr


def every_operator(images):
    torch.manual_seed(3)
    params = PhysAug("paper", depth=0.5).sample(len(images))
    return [
        physaug(images, params),
        PhysAug(kernel_size=5)(images),
        BatchPhysAug(size_divisible=32)([images[0], images[0, :, 9:, 4:]]),
        planar_waves(params.frequency, params.angle, params.strength, images.shape[2:]),
        random_filter(images, params.kernel),
        atmospheric_blend(images, torch.rand(images.shape[2:]), 0.7),
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [1, 4])
def test_any_number_of_threads_gives_the_same_bits(count, layout):
    images, before = make_images((count, 3, 301, 400), layout=layout), torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = every_operator(images)
        torch.set_num_threads(3)
        together = every_operator(images)
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, alone, together))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_numpy_module_gives_the_same_bits(dtype, monkeypatch):
    images = make_images((2, 3, 20, 30), dtype)
    expected = every_operator(images)
    monkeypatch.setattr(operators, "_USES_TORCH_OPERATORS", False)
    assert all(map(torch.equal, every_operator(images), expected))


@pytest.mark.parametrize("p", [0, 1])
@pytest.mark.parametrize("kernel_size", [3, 5, 11])
@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
@pytest.mark.parametrize("bad", [float("nan"), -float("inf"), 1.51, -0.3])
def test_one_bad_sample_anywhere_is_refused(bad, dtype, kernel_size, p):
    aug = PhysAug(kernel_size=kernel_size, p=p)
    for place in [(0, 0, 0), (2, 66, 34), (1, 30, 17)]:
        images = make_images((3, 67, 35), dtype)
        images[0, 1, 1], images[0, 2, 2] = 1.5, -0.28
        aug(images)
        images[place] = bad
        with pytest.raises(ValueError, match=r"must lie in 0\.\.1"):
            aug(images)
