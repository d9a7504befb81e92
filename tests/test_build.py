"""The build's decisions, and what nvcc made of the kernels. scripts/installs has real installs."""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch

from build_support.ninja import Ninja
from build_support.plan import Plan
from build_support.toolchain import BuildError, find_cxx, find_nvcc
from physaug_cuda import build_info
from tests.conftest import REPOSITORY


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    """A function that puts a pretend nvcc of some release under CUDA_HOME."""
    for name in ("TORCH_CUDA_ARCH_LIST", "PHYSAUG_CUDA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", "13.0")

    def install(release, codes="sm_70 sm_75 sm_80 sm_86 sm_90"):
        nvcc = tmp_path / "real" / "nvcc"
        nvcc.parent.mkdir()
        nvcc.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && echo "release {release}," || echo {codes}'
        )
        nvcc.chmod(0o755)
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "nvcc").symlink_to(nvcc)
        return nvcc

    return install


def test_without_nvcc_the_build_is_for_the_cpu_and_says_why(toolkit, tmp_path):
    plan = Plan.detect()
    assert "_physaug_cuda" not in plan.libraries
    assert f"nvcc was not found in {tmp_path};" in plan.summary()["why_no_cuda"]


def test_cuda_can_be_insisted_on(toolkit, monkeypatch):
    monkeypatch.setenv("PHYSAUG_CUDA", "1")
    with pytest.raises(BuildError, match="nvcc was not found"):
        Plan.detect()


def test_a_misspelt_wish_for_cuda_is_not_ignored(toolkit, monkeypatch):
    monkeypatch.setenv("PHYSAUG_CUDA", "ON")
    with pytest.raises(BuildError, match="must be 0 or 1, not 'ON'"):
        Plan.detect()


def test_an_old_torch_gets_the_numpy_module_alone(toolkit, monkeypatch):
    toolkit("12.4")
    monkeypatch.setattr(torch, "__version__", "2.9.1+cu128")
    assert Plan.detect().libraries == ["_physaug_numpy"]


def test_an_old_nvcc_is_refused(toolkit):
    toolkit("11.8")
    with pytest.raises(BuildError, match=r"older than CUDA 12\.1"):
        find_nvcc()


def test_the_default_is_every_generation_that_nvcc_knows_and_ptx_for_later_ones(toolkit):
    real = toolkit("12.4")
    nvcc = find_nvcc()
    assert nvcc.path == str(real.resolve())
    assert nvcc.architectures == ("7.0", "7.5", "8.0", "9.0+PTX")
    assert nvcc.gencode_flags()[-1] == "-gencode=arch=compute_90,code=[sm_90,compute_90]"


def test_the_users_architectures_are_honoured(toolkit, monkeypatch):
    toolkit("12.4")
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "6.0;8.6 9.0+PTX")
    assert find_nvcc().architectures == ("8.6", "9.0+PTX")
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "6.0")
    with pytest.raises(BuildError, match="names nothing"):
        find_nvcc()


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler -O2")
    with pytest.raises(BuildError, match="compiler no-such-compiler was not found"):
        find_cxx()


@pytest.fixture
def plan_commands(toolkit, monkeypatch, tmp_path):
    """A function that returns what a build would run."""
    pytest.importorskip("pybind11")
    toolkit("12.4")
    commands = []
    monkeypatch.setattr(Ninja, "_add", lambda *arguments: commands.append(arguments[-1]))
    monkeypatch.setattr(Ninja, "run", lambda _: None)

    def plan():
        Plan.detect().build(tmp_path / "build")
        return commands

    return plan


@pytest.mark.parametrize("cxx", ["c++", "env c++", "c++ -pthread"])
def test_nvcc_gets_the_compiler_without_its_launcher_or_flags(plan_commands, monkeypatch, cxx):
    monkeypatch.setenv("CXX", cxx)
    hosts = {each[each.index("-ccbin") + 1] for each in plan_commands() if "-ccbin" in each}
    assert hosts == {"c++"}


def test_the_environments_flags_do_not_lower_the_optimisation(plan_commands, monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-O2")
    flagged = [each for each in plan_commands() if "-O2" in each]
    assert flagged
    assert all(each.index("-O2") < each.index("-O3") for each in flagged)


def dumped(option):
    if not build_info()["cuda"]:
        pytest.skip("needs a build with CUDA")
    wheels = Path(sysconfig.get_path("platlib")).glob("nvidia/*/bin")
    tool = shutil.which("cuobjdump", path=os.pathsep.join([*map(str, wheels), os.environ["PATH"]]))
    if tool is None:
        pytest.skip("needs cuobjdump")
    library = importlib.util.find_spec("_physaug_cuda").origin
    return subprocess.check_output([tool, option, library], text=True)


@pytest.fixture(scope="module")
def kernels():
    """For each architecture, each kernel's bytes of local memory, which is where spills go."""
    report, found = dumped("--dump-resource-usage"), {}
    for code, part in re.findall(
        r"Fatbin elf code:.*?arch = sm_(\d+)(.*?)(?=Fatbin|\Z)", report, re.S
    ):
        for name, stack, local in re.findall(r"Function (\S+):\s+.*STACK:(\d+).*LOCAL:(\d+)", part):
            found.setdefault(code, {})[name] = int(stack) + int(local)
    return found


def test_every_kernel_is_there_for_every_architecture(kernels):
    wanted = {re.sub(r"\D", "", name) for name in build_info()["cuda_architectures"]}
    assert kernels.keys() == wanted
    sources = "".join(path.read_text() for path in REPOSITORY.glob("csrc/cuda/*.cu"))
    names = set(re.findall(r"void\s+(\w+_kernel)\(", sources))
    assert len(names) == sources.count("__global__")
    for built in kernels.values():
        assert {name for name in names if any(name in symbol for symbol in built)} == names


def test_every_kernels_arguments_fit_the_4_kb_of_drivers_before_r530(kernels):
    sizes = re.findall(
        r"EIATTR_CBANK_PARAM_SIZE\s+Format:.*\s+Value:\s+(\w+)", dumped("--dump-elf")
    )
    assert len(sizes) == sum(map(len, kernels.values()))
    assert max(int(size, 16) for size in sizes) <= 4096


def test_no_kernel_that_touches_images_spills(kernels):
    if build_info()["cuda_version"].startswith("12."):
        pytest.skip("the kernels are tuned for nvcc 13, and a few spill under 12")
    # The tables' kernels reduce angles in double precision, for which CUDA's sine takes a stack.
    spilling = {
        (code, name): size
        for code, built in kernels.items()
        for name, size in built.items()
        if size and "prepare" not in name
    }
    assert not spilling
