"""ImageNet-C's corruptions, the same for an image whenever and wherever they are made."""

import io
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from detectors.data import content
from detectors.data.content import digest, image_digests
from detectors.data.images import read_sample
from detectors.data.records import Pixels, Sample
from detectors.files.cache import Cache, user_cache
from physaug_cuda.io import InputError

SLOW = ("glass_blur", "motion_blur", "zoom_blur", "brightness", "elastic_transform", "saturate")
LIBRARY = version("imagecorruptions-imaug")


_OWN_GENERATOR = ("impulse_noise", "glass_blur")
_MIN_SIDE = 32
_numpy_lock = threading.Lock()


def corrupt_image(pixels: Pixels, name: str, corruption: str, severity: int) -> Pixels:
    """An RGB image of any size. Its `name`, the corruption and the severity decide every draw."""
    from imagecorruptions import corrupt  # slow to import, and `score` needs only the names

    height, width = pixels.shape[:2]
    padding = [(0, max(0, _MIN_SIDE - height)), (0, max(0, _MIN_SIDE - width)), (0, 0)]
    seed = content.seed_for(name, corruption, severity) % 2**32
    options = {"seed": seed} if corruption in _OWN_GENERATOR else {}
    # Where no drop lands, spatter divides 0 by 0 and would return a black image.
    with _numpy_lock, np.errstate(invalid="raise" if corruption == "spatter" else None):
        state = np.random.get_state()  # the library draws from NumPy's global generator
        np.random.seed(seed)
        try:
            result = corrupt(np.pad(pixels, padding, "symmetric"), severity, corruption, **options)
        except FloatingPointError:
            result = pixels
        finally:
            np.random.set_state(state)
    return np.array(result[:height, :width], order="C")


def open_cache(place: str | Path | None) -> Cache | None:
    """`auto` is the user's cache, `none` or None is no cache, and anything else is a folder."""
    if place in (None, "none"):
        return None
    limit = os.environ.get("PHYSAUG_CACHE_GIB") or "10"
    if not limit.replace(".", "", 1).isdecimal():
        raise InputError(f"PHYSAUG_CACHE_GIB must be a number, not {limit!r}")
    folder = user_cache("corruptions") if place == "auto" else Path(place, "corruptions")
    return Cache(folder, int(float(limit) * 2**30))


@dataclass(frozen=True)
class Corrupted:
    """Reads a sample and corrupts it. The slow corruptions are kept in `cache` as PNG."""

    corruption: str
    severity: int
    cache: Cache | None = None

    def __post_init__(self) -> None:
        import_module("imagecorruptions")  # once here, and not again in every forked worker

    def __call__(self, sample: Sample) -> Pixels:
        recipe = (sample.name, self.corruption, self.severity)
        if self.cache is None or self.corruption not in SLOW:
            return corrupt_image(read_sample(sample), *recipe)
        key = digest(LIBRARY, recipe, image_digests([sample]))
        with suppress(OSError):  # absent or damaged
            return np.array(Image.open(io.BytesIO(self.cache.get([key])[0] or b""), "r", ["PNG"]))
        pixels = corrupt_image(read_sample(sample), *recipe)
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
        self.cache.put({key: file.getvalue()})
        return pixels
