"""Tells from its pixels how much an image looks like a mask.

Flatness alone would not: a dark photo can be flatter than a busy mask. But in a mask every colour
fills an area, while most of a photo's colours are only met on the way from one shade to another.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np
from PIL import Image

_PROBED_ROWS = 96


class Look(IntEnum):
    PHOTO = 0
    GREY = 1  # or at most 256 colours, as a depth map has, or a grey photo
    DRAWN = 2  # blank, or flat areas with blurred or ragged edges
    REGIONS = 3  # a few exact colours, or only colours that fill areas


def look(image: Image.Image) -> Look:
    """Of some rows, or of all where those are blank, as a small object may lie between."""
    height = image.height - 1
    if not (height and image.width > 1):
        return Look.GREY
    for count in min(_PROBED_ROWS, height), height:
        rows, below = _rows(image, count, 0), _rows(image, count, 1)
        if rows.min() != rows.max():
            return _judge(image, rows, below)
    return Look.DRAWN


def is_busy(image: Image.Image) -> bool:
    """A glance that clears most photos: many colours, of which few fill any area."""
    if min(image.size) < 2:
        return True
    rows = _rows(image, min(8, image.height - 1), 0)
    in_runs = (rows[:, 4:-4] == rows[:, :-8]) & (rows[:, 4:-4] == rows[:, 8:])
    return (
        np.count_nonzero(in_runs) < 0.3 * in_runs.size
        and len(set(rows[:, ::8].ravel().tolist())) > 48
    )


def is_deep(image: Image.Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I")


def _rows(image: Image.Image, count: int, shift: int) -> np.ndarray:
    """Evenly spread, with one number for each pixel."""
    box = (0, shift, image.width, image.height - 1 + shift)
    rows = image.resize((image.width, count), Image.Resampling.NEAREST, box)
    if is_deep(image):
        return np.asarray(rows)
    return np.asarray(rows.convert("RGBA")).view("<u4")[..., 0] & 0xFFFFFF


def _judge(image: Image.Image, rows: np.ndarray, below: np.ndarray) -> Look:
    inner = (rows[:, :-1] == rows[:, 1:]) & (rows[:, :-1] == below[:, :-1])
    values, areas = np.unique(rows[:, :-1], return_counts=True)
    inner_ends = np.searchsorted(np.sort(rows[:, :-1][inner]), values, side="right")
    filled = np.diff(inner_ends, prepend=0) / areas  # the share of each colour that is on no edge
    colours, solidity, step = len(areas), filled.mean(), _mean_step(image, rows)
    is_large = rows.size >= 4 * colours  # or a photo would have as few

    is_dithered = image.mode == "1" and solidity < 0.4
    is_banded = colours > 12 and step < max(2, colours / 8)  # as a gradient of few shades is
    # Small objects make a mask's colours less solid, as a small palette makes a photo's more so.
    enough = 0.9 if is_banded else 0.45 if colours <= 16 and image.mode not in ("P", "1") else 0.7
    if (colours <= 4 and is_large and not is_dithered) or solidity >= enough:
        return Look.REGIONS

    is_ragged = is_large and (colours <= 16 or (colours <= 48 and step >= 4 and solidity >= 0.3))
    # Blurring adds many rare colours. Areas remain, or thin lines on an empty background.
    objects = np.argsort(areas)[:-1]  # not the commonest: a photo's background can be flat too
    in_areas = areas[objects][filled[objects] >= 0.8].sum() / max(areas[objects].sum(), 1)
    has_areas = solidity < 0.05 and step >= 3 and in_areas >= 0.25
    has_lines = solidity < 0.1 and step >= 20 and inner.mean() >= 0.8
    is_blurred = image.mode != "P" and (has_areas or has_lines)
    if is_ragged or is_blurred or solidity >= 0.8:
        return Look.DRAWN
    return Look.GREY if colours <= 256 or is_deep(image) else Look.PHOTO


def _mean_step(image: Image.Image, rows: np.ndarray) -> float:
    """By how many levels the colour changes, where it does."""
    if is_deep(image):
        steps = abs(np.diff(rows.astype(np.float32)))
    else:
        channels = ((rows >> shift & 255).astype(np.int16) for shift in (0, 8, 16))
        steps = np.maximum.reduce([abs(np.diff(channel)) for channel in channels])
    return float(steps.sum() / max(np.count_nonzero(steps), 1))
