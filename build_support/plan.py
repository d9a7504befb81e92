"""Decides which libraries to build, and compiles them with ninja.

torch's BuildExtension cannot compile one source with several sets of flags or share objects among
libraries, and it insists on an nvcc of torch's own CUDA version, which the stable ABI makes moot.
"""

from __future__ import annotations

import json
import os
import platform
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from build_support.ninja import Ninja
from build_support.toolchain import BuildError, Nvcc, find_cxx, find_nvcc

SOURCES = Path(__file__).resolve().parent.parent / "csrc"
NUMPY_MODULE, CPU_LIBRARY, CUDA_LIBRARY = "_physaug_numpy", "_physaug_cpu", "_physaug_cuda"

CXX_FLAGS = [
    *("-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", f"-I{SOURCES}"),
    # These change no result beyond fused rounding. They let loops with comparisons vectorise.
    *("-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"),
]
NVCC_FLAGS = ["-std=c++17", "-O3", f"-I{SOURCES}"]
X86_LEVELS = {
    "avx2": ["-mavx2", "-mfma", "-mf16c"],
    "avx512": [
        *("-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma", "-mf16c"),
        "-mprefer-vector-width=512",
    ],
}
STABLE_ABI = "-DTORCH_TARGET_VERSION=0x020a000000000000"


@dataclass(frozen=True)
class Plan:
    torch_version: str
    torch_root: Path
    operators: bool
    nvcc: Nvcc | None
    why_no_cuda: str | None

    @classmethod
    def detect(cls) -> Plan:
        import torch

        operators = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 10)
        wanted = os.environ.get("PHYSAUG_CUDA", "")
        if wanted not in ("", "0", "1"):
            raise BuildError(f"PHYSAUG_CUDA must be 0 or 1, not {wanted!r}.")
        nvcc, reason = None, None
        if wanted == "0":
            reason = "PHYSAUG_CUDA=0 was set"
        elif not operators:
            reason = f"torch {torch.__version__} is older than 2.10"
        elif torch.version.cuda is None:
            reason = f"torch {torch.__version__} has no CUDA support"
        elif (nvcc := find_nvcc()) is None:
            searched = os.environ.get("CUDA_HOME") or "PATH or /usr/local/cuda"
            reason = f"nvcc was not found in {searched}; set CUDA_HOME to a CUDA toolkit"
        if reason and wanted == "1":
            raise BuildError(f"PHYSAUG_CUDA=1 asks for the CUDA kernels, but {reason}.")
        return cls(str(torch.__version__), Path(torch.__file__).parent, operators, nvcc, reason)

    @property
    def libraries(self) -> list[str]:
        return [NUMPY_MODULE] + [CPU_LIBRARY] * self.operators + [CUDA_LIBRARY] * bool(self.nvcc)

    @property
    def levels(self) -> dict[str, list[str]]:
        return {"baseline": [], **(X86_LEVELS if platform.machine() == "x86_64" else {})}

    def summary(self) -> dict[str, object]:
        return {
            "built_with_torch": self.torch_version,
            "operators": self.operators,
            "cpu_levels": list(self.levels),
            "cuda": self.nvcc is not None,
            "cuda_version": self.nvcc and self.nvcc.version,
            "cuda_architectures": list(self.nvcc.architectures) if self.nvcc else [],
            "why_no_cuda": self.why_no_cuda,
        }

    def build(self, folder: Path) -> None:
        """Leaves each of `libraries` in the folder as <name>.so."""
        import pybind11

        ninja = Ninja(folder)
        cxx = find_cxx()
        # Ours come last and win: conda, for one, puts -O2 into CXXFLAGS.
        compile_cxx = [*cxx, *shlex.split(os.environ.get("CXXFLAGS", "")), *CXX_FLAGS]
        link = [*cxx, "-shared", "-pthread"]
        if sys.platform == "darwin":
            link += ["-undefined", "dynamic_lookup"]
        with_torch = [*compile_cxx, STABLE_ABI, "-isystem", str(self.torch_root / "include")]
        torch_libraries = [f"-L{self.torch_root / 'lib'}", "-ltorch_cpu"]

        checks = ninja.compile(compile_cxx, SOURCES / "bindings/checks.cpp")
        cpu = [checks]
        cpu += [
            ninja.compile(compile_cxx, SOURCES / f"cpu/{x}.cpp") for x in ("kernels", "threads")
        ]
        for level, flags in self.levels.items():
            command = [*compile_cxx, *flags, f"-DPHYSAUG_LEVEL={level}"]
            cpu.append(ninja.compile(command, SOURCES / "cpu/loops.cpp", level))

        with_python = [
            *compile_cxx,
            *("-isystem", pybind11.get_include(), "-isystem", sysconfig.get_path("include")),
            f"-DPHYSAUG_BUILD_JSON={json.dumps(json.dumps(self.summary()))}",
        ]
        module = ninja.compile(with_python, SOURCES / "bindings/numpy_module.cpp")
        ninja.link(link, f"{NUMPY_MODULE}.so", [module, *cpu])
        if self.operators:
            binding = ninja.compile(with_torch, SOURCES / "bindings/torch_cpu.cpp")
            ninja.link(link, f"{CPU_LIBRARY}.so", [binding, *cpu], torch_libraries)
        if self.nvcc:
            nvcc = [self.nvcc.path, *self.nvcc.gencode_flags()]
            if os.environ.get("CXX"):  # nvcc takes the compiler alone, of `ccache g++ -pthread`
                nvcc += ["-ccbin", [word for word in cxx if shutil.which(word)][-1]]
            command = [*nvcc, *NVCC_FLAGS, "--threads=0", "-Xcompiler=-fPIC,-fvisibility=hidden"]
            objects = [
                ninja.compile(command, source) for source in sorted(SOURCES.glob("cuda/*.cu"))
            ]
            objects += [
                checks,
                ninja.compile([*with_torch, "-DUSE_CUDA"], SOURCES / "bindings/torch_cuda.cpp"),
            ]
            # A private, static runtime: the library then works with any CUDA build of torch.
            link = [*nvcc, "-shared", "--cudart=static", "-Xlinker=--exclude-libs=ALL"]
            ninja.link(link, f"{CUDA_LIBRARY}.so", objects, [*torch_libraries, "-ltorch_cuda"])
        ninja.run()
