"""Draws detections on a picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from detectors.data.records import Detections, Pixels
from detectors.report.pictures import font
from physaug_cuda.io import printable

# Light enough for black text, and apart from one another on water and asphalt.
_COLOURS = (
    *("#ffd60a", "#ff7b9c", "#5ef2c4", "#ff9f43", "#8ecbff"),
    *("#d0a3ff", "#b5f23d", "#ffffff", "#ff6b57", "#d9b38c"),
)


def draw_boxes(
    pixels: Pixels, found: Detections, classes: Sequence[str], min_score: float = 0.0
) -> Pixels:
    image = Image.fromarray(pixels)
    pen, size = ImageDraw.Draw(image), max(10, max(image.size) // 60)
    shown = [index for index in np.argsort(found.scores) if found.scores[index] >= min_score]
    for index in shown:  # the surest last, and so on top
        box, label = found.boxes[index].tolist(), found.labels[index]
        colour = _COLOURS[label % len(_COLOURS)]
        pen.rectangle(box, outline=colour, width=max(2, size // 8))
        text = f"{printable(classes[label])[:40]} {found.scores[index]:.2f}"
        width, height = font(size).getlength(text) + 2, size + 2
        x, y = max(0, min(box[0], image.width - width)), max(0, box[1] - height)
        pen.rectangle((x, y, x + width, y + height), colour)
        pen.text((x + 1, y), text, "black", font(size))
    return np.array(image)
