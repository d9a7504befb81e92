"""PhysAug as a transform for Albumentations and AlbumentationsX, and so for Ultralytics."""

from __future__ import annotations

import dataclasses
import random
from collections.abc import Mapping
from multiprocessing.context import get_spawning_popen
from typing import Any

import albumentations
import numpy as np
import torch

from physaug_cuda import Airlight, Exponential, Grid, LogUniform, Probability, Uniform
from physaug_cuda.integrations._guest import GuestSampler

_DISTRIBUTIONS = {
    kind.__name__: kind for kind in (Airlight, Exponential, Grid, LogUniform, Uniform)
}


class _DrawsSeed:
    """Each library's hook. They stand apart, as AlbumentationsX refuses a class with the first."""

    _sampler: GuestSampler
    py_random: random.Random

    def get_params(self) -> dict[str, int]:
        return self._draw(self.py_random)

    def sample_parameters(self, params: Any, data: Any, targets: Any, sampling: Any) -> Any:
        return albumentations.SampledParams(params=self._draw(sampling.py_random))

    def _draw(self, source: random.Random) -> dict[str, int]:
        return {"physaug_seed": self._sampler.salted(source.getrandbits(60))}


class PhysAug(_DrawsSeed, albumentations.ImageOnlyTransform):
    """Uneven illumination, occluding particles and atmospheric light.

    Args:
        preset, **overrides: As for `physaug_cuda.PhysAug`: its settings, and `alpha`.
        p: The probability that it is applied. The default is Albumentations' usual one.
        settings: The overrides as one dict, which is how a saved pipeline holds them.

    Images are uint8, or floats in 0..1, and keep their dtype. All images of a call share a draw,
    and those of a clip or a volume also the stretch.
    """

    def __init__(
        self,
        preset: str = "official",
        *,
        p: float = 0.5,
        settings: Mapping[str, Any] | None = None,
        **overrides: Any,
    ) -> None:
        self._p = Probability(p)
        super().__init__(p=p)
        overrides = {name: _restored(value) for name, value in (settings or {}).items()} | overrides
        alpha = overrides.pop("alpha", True)
        self._sampler = GuestSampler(preset, overrides, alpha)

    @property
    def p(self) -> float:
        return self._p.get()

    @p.setter
    def p(self, p: float) -> None:
        self._p.set(p)

    # Only AlbumentationsX has these two methods of its own.
    def __getstate__(self) -> dict[str, Any]:
        """A copy, even a shallow one, gets a `p` of its own. A spawned worker follows this one."""
        inherited: Any = getattr(super(), "__getstate__", self.__dict__.copy)
        return {**inherited(), "p": self.p, "_p": self._p if get_spawning_popen() else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        p = state.pop("p")
        inherited: Any = getattr(super(), "__setstate__", self.__dict__.update)
        inherited({**state, "_p": state.get("_p") or Probability(p)})

    def should_apply(self, force_apply: bool = False) -> bool:
        """Albumentations tosses alike in every worker. AlbumentationsX does not, and skips this."""
        p = self.p
        if force_apply or p in (0, 1):
            return p > 0
        return self._sampler.coin_from(self.py_random.random()) < p

    # Albumentations saves the attributes that are named like the arguments.
    @property
    def preset(self) -> str:
        return self._sampler.given["preset"]

    @property
    def settings(self) -> dict[str, Any]:
        stored = _stored(self._sampler.given["settings"])
        return stored if self._sampler.given["alpha"] else {**stored, "alpha": False}

    def apply(self, img: np.ndarray, physaug_seed: int, **params: Any) -> np.ndarray:
        return self._sampler(img, physaug_seed)

    def apply_to_images(self, images: np.ndarray, physaug_seed: int, **params: Any) -> np.ndarray:
        if len(images) == 0:
            return images
        frames = np.asarray(images)
        usable = np.require(frames, frames.dtype.newbyteorder("="), ["A", "C", "W"])
        clip = torch.from_numpy(usable if usable.ndim > 3 else usable[..., None]).movedim(-1, 1)
        result = self._sampler(clip, physaug_seed, clips=True).movedim(1, -1).numpy()
        return result.reshape(frames.shape).astype(frames.dtype, copy=False)


def _stored(value: Any) -> Any:
    """A setting in the types of JSON and YAML: `Grid(0, 1, 5)` becomes `{"Grid": [0, 1, 5]}`."""
    if type(value) in _DISTRIBUTIONS.values():
        return {type(value).__name__: _stored(list(vars(value).values()))}
    if dataclasses.is_dataclass(value):  # an effect's settings, for which a dict does as well
        value = vars(value)
    if isinstance(value, Mapping):
        return {name: _stored(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_stored(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _restored(value: Any) -> Any:
    if isinstance(value, Mapping) and len(value) == 1:
        [(kind, arguments)] = value.items()
        if kind in _DISTRIBUTIONS:
            return _DISTRIBUTIONS[kind](*_restored(arguments))
    if isinstance(value, Mapping):
        return {name: _restored(item) for name, item in value.items()}
    return tuple(map(_restored, value)) if isinstance(value, list) else value
