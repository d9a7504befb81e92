"""Here "every device" includes the CUDA kernels on the emulator, under AddressSanitizer.

The other sanitizers take the grid of test_sanitizers.py, and the tests marked with `SANITIZED`.
"""

import pytest
import torch

from physaug_cuda import build_info
from physaug_cuda._backend import operators
from tests.conftest import NEEDS_CUDA
from tests.emulator.build import build_cpu_server, build_server
from tests.emulator.client import Emulator

# With none to fill, small images get the tall strips that only large ones get on a real GPU.
MULTIPROCESSORS = {"memory": 0, "races": 132}
_BUILT = build_info()["cpu_levels"]
LEVELS = _BUILT[: _BUILT.index(build_info()["cpu_level"]) + 1]  # those that this processor runs

_DEVICES = [
    "cpu",
    pytest.param("cuda", marks=NEEDS_CUDA),
    pytest.param("emulated-memory", marks=pytest.mark.slow),
]
_OTHER_SANITIZERS = [
    pytest.param(name, marks=pytest.mark.slow)
    for name in ("emulated-races", *(f"sanitized-{level}" for level in LEVELS))
]
# For what goes to the edges of memory: odd sizes, strides and arguments.
SANITIZED = pytest.mark.parametrize("device", [*_DEVICES, *_OTHER_SANITIZERS], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"emulate", "sanitize"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def _emulators():
    started = {}
    yield started
    for emulator in started.values():
        emulator.close()


@pytest.fixture
def emulate(_emulators, monkeypatch):
    """A function that sends all later operator calls, on CPU tensors, to the CUDA kernels."""

    def start(check="memory", mutation=None):
        if (check, mutation) not in _emulators:
            _emulators[check, mutation] = Emulator(
                build_server(check, mutation), MULTIPROCESSORS=str(MULTIPROCESSORS[check])
            )
        emulator = _emulators[check, mutation]
        monkeypatch.setattr(operators, "call", emulator.call)
        monkeypatch.setattr(operators, "kernel_sizes", lambda _: operators.CUDA_SIZES)
        return emulator

    return start


@pytest.fixture
def sanitize(_emulators, monkeypatch, tmp_path_factory):
    """A function that sends all later operator calls to one level's CPU loops under sanitizers."""

    def start(level):
        if level not in _emulators:
            counts = str(tmp_path_factory.mktemp("coverage"))
            _emulators[level] = Emulator(build_cpu_server(), PHYSAUG_CPU=level, GCOV_PREFIX=counts)
        monkeypatch.setattr(operators, "call", _emulators[level].call)
        return _emulators[level]

    return start


@pytest.fixture(params=_DEVICES)
def device(request):
    kind, _, variant = request.param.partition("-")
    if variant:
        request.getfixturevalue("emulate" if kind == "emulated" else "sanitize")(variant)
    return torch.device("cuda" if kind == "cuda" else "cpu")
