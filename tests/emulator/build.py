"""Compiles the server. ninja keeps the objects, so only what has changed is compiled again."""

import fcntl
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from build_support.ninja import Ninja
from build_support.plan import SOURCES, X86_LEVELS
from physaug_cuda import build_info

HERE = Path(__file__).resolve().parent
BUILDS = HERE.parent.parent / "build" / "emulator"
SANITIZERS = {"memory": "address,undefined,float-cast-overflow", "races": "thread"}
PLAIN = ["g++", "-std=c++17", "-O1", "-g1", f"-I{HERE}", f"-I{SOURCES}"]
COMMON = [SOURCES / "bindings" / "checks.cpp", HERE / "server.cpp"]


def _sanitized(check):
    if shutil.which("g++") is None:
        pytest.skip("the emulator needs g++")
    return [*PLAIN, f"-fsanitize={SANITIZERS[check]}", "-fno-sanitize-recover=all"]


@contextmanager
def _building(name):
    """Test processes share the folder, and take turns: the first builds, and the rest find it."""
    ninja = Ninja(BUILDS / name)
    with open(BUILDS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield ninja
        ninja.run()


def build_cpu_server():
    """The CPU loops at every level. Unoptimised, they compile in under half the time."""
    flags = [*_sanitized("memory"), "-O0", "-DSERVE_CPU"]
    sources = [*COMMON, SOURCES / "cpu/kernels.cpp", SOURCES / "cpu/threads.cpp"]
    with _building("cpu-memory") as ninja:
        objects = [ninja.compile(flags, source) for source in sources]
        for level in build_info()["cpu_levels"]:
            command = [*flags, *X86_LEVELS.get(level, []), f"-DPHYSAUG_LEVEL={level}", "--coverage"]
            objects.append(ninja.compile(command, SOURCES / "cpu/loops.cpp", level))
        return ninja.link([*flags, "-pthread", "--coverage"], "server.out", objects)


def build_server(check, mutation=None):
    """`mutation` is (file, old, new): an edit that is made in a copy of one kernel's source."""
    # Packets read elements as words, which nvcc allows.
    flags = [*_sanitized(check), "-fno-strict-aliasing", "-DPHYSAUG_ROLLED", "-fPIE"]
    kernels = {path.name: path for path in sorted(SOURCES.glob("cuda/*.cu"))}
    name = "server"
    with _building(check) as ninja:
        if mutation is not None:
            file, old, new = mutation
            text = kernels[file].read_text(encoding="utf-8")
            assert old in text, f"{file} no longer has the line that this mutation edits"
            name = f"mutated-{file}"
            kernels[file] = ninja.write(name, text.replace(old, new, 1))
        sources = [*kernels.values(), *COMMON]
        objects = [ninja.compile([*flags, "-x", "c++"], source) for source in sources]
        objects.append(ninja.compile(PLAIN, HERE / "fibers.cpp"))
        return ninja.link([*flags, "-pie"], f"{name}.out", objects)
