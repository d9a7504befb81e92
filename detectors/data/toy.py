"""A generated data set: discs, squares and triangles on soft, grainy backgrounds."""

import colorsys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detectors.data.content import seed_for
from detectors.data.records import Box, Frame, Pixels, make_sample
from detectors.data.yolo import label_text
from detectors.files.cache import user_cache
from physaug_cuda.io import PARTIAL, InputError

CLASSES = ("disc", "square", "triangle")

_VERSION = 1  # names the cached copy: raise it when the pictures change
_SHAPES = ((1.0, 1.0), (0.8, 1.0), (1.0, 0.8), (0.9, 1.2))  # of the images, in units of `size`
_HUES = (0.03, 0.36, 0.6)  # each class leans towards one, so that a few steps learn something


def write_toy(
    folder: Path, train: int = 256, val: int = 64, seed: int = 0, size: int = 160
) -> Path:
    """Writes YOLO's format to `folder`, and returns it. Sides are 0.8 to 1.2 times `size`."""
    counts = {split: count for split, count in (("train", train), ("val", val)) if count}
    for split, count in counts.items():
        images, labels = folder / "images" / split, folder / "labels" / split
        images.mkdir(parents=True, exist_ok=True)
        labels.mkdir(parents=True, exist_ok=True)
        for at in range(count):
            name = f"{split}_{at:04d}"
            height, width = (round(size * side) for side in _SHAPES[at % len(_SHAPES)])
            pixels, boxes = _scene(np.random.default_rng(seed_for(seed, name)), height, width)
            frame = Frame(images / f"{name}.jpg", (height, width))
            Image.fromarray(pixels).save(frame.path, quality=95, subsampling=0)
            (labels / f"{name}.txt").write_text(label_text(make_sample(name, frame, boxes)))
    paths = "".join(f"{split}: images/{split}\n" for split in counts)
    (folder / "data.yaml").write_text(f"{paths}names: [{', '.join(CLASSES)}]\n")
    return folder


def cached() -> Path:
    """The default set. Processes that race each write their own, and the first rename wins."""
    folder = user_cache(f"toy-{_VERSION}")
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder.parent) as scratch:
            write_toy(Path(scratch, "toy")).rename(folder)
    except OSError as error:
        if not folder.is_dir():
            raise InputError(
                f"cannot write the toy set to {folder}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that you can write to."
            ) from None
    return folder


def _scene(rng: np.random.Generator, height: int, width: int) -> tuple[Pixels, list[Box]]:
    canvas = _background(rng, height, width)
    y, x = np.mgrid[:height, :width] + 0.5
    boxes: list[Box] = []
    for _ in range(rng.integers(2, 7)):
        radius = rng.uniform(0.1, 0.22) * min(height, width)
        cx, cy = rng.uniform(radius, (width - radius, height - radius))
        label = int(rng.integers(len(CLASSES)))
        box = Box(cx - radius, cy - radius, cx + radius, cy + radius, label, "")
        if any(_touch(box, other) for other in boxes):
            continue
        u, v = (x - cx) / radius, (y - cy) / radius
        shadow = np.clip(0.5 - 5 * _distance(label, u - 0.1, v - 0.14), 0, 1)
        canvas *= 1 - 0.3 * shadow[..., None]
        hue = (_HUES[label] + rng.normal(0, 0.06)) % 1
        colour = colorsys.hsv_to_rgb(hue, rng.uniform(0.55, 0.85), rng.uniform(0.8, 0.95))
        lit = (1 - 0.12 * (u + v))[..., None] * colour
        cover = np.clip(0.5 - radius * _distance(label, u, v), 0, 1)
        canvas += cover[..., None] * (lit - canvas)
        boxes.append(box)
    return np.rint(255 * canvas.clip(0, 1)).astype(np.uint8), boxes


def _background(rng: np.random.Generator, height: int, width: int) -> NDArray[np.float64]:
    base = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.05, 0.3), rng.uniform(0.3, 0.75))
    canvas = base + rng.normal(0, 0.012, (height, width, 1))
    for cells, strength in ((3, 0.25), (12, 0.08)):
        coarse = Image.fromarray(rng.integers(256, size=(cells, cells, 3), dtype=np.uint8))
        smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC)) / 255 - 0.5
        canvas += strength * (0.4 * smooth + smooth.mean(2, keepdims=True))
    return canvas


def _distance(label: int, u: NDArray[np.float64], v: NDArray[np.float64]) -> NDArray[np.float64]:
    """To the outline of a shape that spans -1..1 both ways. Negative inside."""
    if CLASSES[label] == "disc":
        return np.hypot(u, v) - 1
    if CLASSES[label] == "square":
        return np.maximum(abs(u), abs(v)) - 1
    return np.maximum((2 * abs(u) - v - 1) / np.sqrt(5), v - 1)


def _touch(a: Box, b: Box) -> bool:
    return a.x0 < b.x1 and b.x0 < a.x1 and a.y0 < b.y1 and b.y0 < a.y1
