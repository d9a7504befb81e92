"""The interface of the three engines, and the choice among them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

from detectors.data.content import digest, file_digests
from detectors.water.optics import Optics
from detectors.water.photos import Colour, Wct2, find_photos
from detectors.water.wct2 import CHECKPOINTS
from physaug_cuda.io import InputError

EngineName = Literal["optics", "colour", "wct2"]
# `engine(image, water_type, seed)` is a [3, H, W] image in that water, with the same shape, dtype,
# device and layout. It has the `names` of types 1 to 8, and a `recipe` that changes with its files.
Engine = Optics | Colour | Wct2


def load_engine(
    name: str, styles: Sequence[str | Path] = (), weights: str | Path | None = None
) -> Engine:
    if name not in get_args(EngineName):
        raise InputError(f"the water engine must be optics, colour or wct2, but is {name!r}")
    if (name == "wct2") != (weights is not None):
        raise InputError("the wct2 engine, and no other, needs weights: WCT2's checkpoints' folder")
    if name == "optics":
        if styles:
            raise InputError("the optics engine reads no styles. Choose colour or wct2 for them.")
        return Optics()
    photos, folder = find_photos(styles), Path(weights).absolute() if weights else None
    files = [*photos, *(folder / x for x in CHECKPOINTS.values() if folder)]
    return _photo_engine(photos, folder, digest(file_digests(files)))


@lru_cache(maxsize=1)  # the readers of all types share it
def _photo_engine(photos: tuple[Path, ...], weights: Path | None, recipe: str) -> Engine:
    engine = Wct2(photos, weights) if weights else Colour(photos)
    engine.recipe = recipe
    return engine
