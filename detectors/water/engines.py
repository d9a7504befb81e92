"""The interface of the three engines, and the choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, Protocol, get_args

from torch import Tensor

from detectors.water.optics import Optics
from detectors.water.photos import Colour, Wct2, find_photos
from physaug_cuda.io import InputError

EngineName = Literal["optics", "colour", "wct2"]


class Engine(Protocol):
    names: tuple[str, ...]  # of types 1 to 8

    def __call__(self, image: Tensor, water_type: int, seed: int) -> Tensor:
        """A [3, H, W] image in that water, with the same shape, dtype, device and layout."""


def load_engine(
    name: EngineName, styles: Sequence[str | Path] = (), weights: str | Path | None = None
) -> Engine:
    if name not in get_args(EngineName):
        raise InputError(f"the water engine must be optics, colour or wct2, but is {name!r}")
    if name == "wct2" and weights is None:
        raise InputError("the wct2 engine needs weights: the folder with WCT2's checkpoints")
    if name != "wct2" and weights is not None:
        raise InputError(f"the {name} engine reads no weights. Choose the engine wct2 for them.")
    if name != "optics":
        return _photo_engine(find_photos(styles), Path(weights).absolute() if weights else None)
    if styles:
        raise InputError("the optics engine reads no styles. Choose colour or wct2 for them.")
    return Optics()


@lru_cache(maxsize=1)  # the readers of all types share it
def _photo_engine(photos: tuple[Path, ...], weights: Path | None) -> Engine:
    return Wct2(photos, weights) if weights else Colour(photos)
