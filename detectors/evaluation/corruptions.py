"""ImageNet-C's corruptions, the same for an image whenever and wherever they are made."""

import io
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from detectors.data.content import digest, image_digests, seed_for
from detectors.data.images import read_sample
from detectors.data.records import Pixels, Sample
from detectors.files.cache import Cache, user_cache
from physaug_cuda.io import InputError

COMMON = (
    *("gaussian_noise", "shot_noise", "impulse_noise"),
    *("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    *("snow", "frost", "fog", "brightness"),
    *("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
TUNING = ("speckle_noise", "gaussian_blur", "spatter", "saturate")
SEVERITIES = (1, 2, 3, 4, 5)
SLOW = ("glass_blur", "motion_blur", "zoom_blur", "brightness", "elastic_transform", "saturate")
LIBRARY = version("imagecorruptions-imaug")

Pair = tuple[str, int]  # a corruption and a severity

_GROUPS = {"all": COMMON, "tuning": TUNING} | {name: (name,) for name in COMMON + TUNING}
_OWN_GENERATOR = ("impulse_noise", "glass_blur")
_MIN_SIDE = 32
_numpy_lock = threading.Lock()


def select(corruptions: str | Sequence[str], severities: Sequence[int]) -> list[Pair]:
    """Pairs in the standard order, from names, `all` (the 15) and `tuning` (the other 4)."""
    words = [corruptions] if isinstance(corruptions, str) else corruptions
    for word in words:
        if word not in _GROUPS:
            raise InputError(f"there is no corruption {word!r}. Choose from: {', '.join(_GROUPS)}")
    if not severities or not set(severities) <= set(SEVERITIES):
        raise InputError(f"severities must be from 1 to 5, but are {list(severities)}")
    chosen = {name for word in words for name in _GROUPS[word]}
    return [
        (name, severity)
        for name in COMMON + TUNING
        for severity in SEVERITIES
        if name in chosen and severity in severities
    ]


def corrupt_image(pixels: Pixels, name: str, corruption: str, severity: int) -> Pixels:
    """An RGB image of any size. Its `name`, the corruption and the severity decide every draw."""
    from imagecorruptions import corrupt  # slow to import, and `score` needs only the names

    height, width = pixels.shape[:2]
    padding = [(0, max(0, _MIN_SIDE - height)), (0, max(0, _MIN_SIDE - width)), (0, 0)]
    seed = seed_for(name, corruption, severity) % 2**32
    options = {"seed": seed} if corruption in _OWN_GENERATOR else {}
    # Where no drop lands, spatter divides 0 by 0 and would return a black image.
    with _seeded_numpy(seed), np.errstate(invalid="raise" if corruption == "spatter" else None):
        try:
            result = corrupt(np.pad(pixels, padding, "symmetric"), severity, corruption, **options)
        except FloatingPointError:
            result = pixels
    return np.array(result[:height, :width], order="C")


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """The library draws from NumPy's global generator, which is only borrowed here."""
    with _numpy_lock:
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(state)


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
