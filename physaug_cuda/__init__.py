"""PhysAug, the physics-guided image augmentation, as fused CPU and CUDA kernels for PyTorch."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from physaug_cuda import reference
    from physaug_cuda._backend.operators import build_info, check
    from physaug_cuda.batch import BatchPhysAug
    from physaug_cuda.distributions import Airlight, Exponential, Grid, LogUniform, Uniform
    from physaug_cuda.functional import atmospheric_blend, physaug, planar_waves, random_filter
    from physaug_cuda.mapping import map_images
    from physaug_cuda.params import Params
    from physaug_cuda.probability import Probability
    from physaug_cuda.seeded import SeededPhysAug
    from physaug_cuda.settings import PRESETS, Settings
    from physaug_cuda.transforms import PhysAug

__version__ = "0.1.0"

__all__ = [
    "PRESETS",
    "Airlight",
    "BatchPhysAug",
    "Exponential",
    "Grid",
    "LogUniform",
    "Params",
    "PhysAug",
    "Probability",
    "SeededPhysAug",
    "Settings",
    "Uniform",
    "atmospheric_blend",
    "build_info",
    "check",
    "map_images",
    "physaug",
    "planar_waves",
    "random_filter",
    "reference",
]

# Each is imported at its first use: `physaug_cuda.io` needs no torch, and only `PhysAug` needs
# torchvision, which takes as long again.
_MODULES = {
    "_backend.operators": ("build_info", "check"),
    "batch": ("BatchPhysAug",),
    "distributions": ("Airlight", "Exponential", "Grid", "LogUniform", "Uniform"),
    "functional": ("atmospheric_blend", "physaug", "planar_waves", "random_filter"),
    "mapping": ("map_images",),
    "params": ("Params",),
    "probability": ("Probability",),
    "seeded": ("SeededPhysAug",),
    "settings": ("PRESETS", "Settings"),
    "transforms": ("PhysAug",),
}


def __getattr__(name: str) -> Any:
    if name in ("effects", "reference", "sampling", *_MODULES):
        return import_module(f"{__name__}.{name}")
    for module, names in _MODULES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Where torch is paid for already, its loaders get to know `Params` and the operators at once, and
# torch.compile meets no import.
if "torch" in sys.modules:
    for _name in sorted({*__all__} - {"PhysAug"}):
        __getattr__(_name)
