"""Draws and saves plots, boxes on pictures, and pictures side by side."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from detectors.data.records import Detections, Pixels
from detectors.report.tables import percent
from physaug_cuda.io import InputError, atomically, open_image, printable

_SOFTWARE = "physaug-detect"
_PAPER, _INK = (24, 26, 30), (235, 235, 235)
# Light enough for black text, and apart from one another on water and asphalt.
_COLOURS = (
    *("#ffd60a", "#ff7b9c", "#5ef2c4", "#ff9f43", "#8ecbff"),
    *("#d0a3ff", "#b5f23d", "#ffffff", "#ff6b57", "#d9b38c"),
)


def new_figure(width: float, height: float, title: str = "") -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(printable(title), size=11, parse_math=False)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    with atomically(path) as partial:
        figure.savefig(partial, dpi=130)


def draw_grid(axes: Axes, shares: Any, rows: Iterable[str], columns: list[str]) -> None:
    """A table of percentages, each on its shade of blue."""
    values = np.array(shares, float)
    darkest = np.nanmax([*values.flat, 0.01])
    axes.imshow(values, cmap="Blues", vmin=0, vmax=darkest, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour, text = "white" if value > 0.6 * darkest else "black", percent(value)
        axes.text(column, row, text, ha="center", va="center", size=9, color=colour)
    axes.set_xticks(range(len(columns)), columns, size=9)
    axes.set_yticks(range(len(values)), rows, size=9)


def save_picture(image: Image.Image, path: Path) -> None:
    (about := PngInfo()).add_text("Software", _SOFTWARE)
    with atomically(path) as partial:
        image.save(partial, quality=92, pnginfo=about)


def check_sheet_path(path: Path) -> None:
    """A sheet may replace an earlier sheet, and no other file."""
    if path.suffix.lower() != ".png":
        raise InputError(f"a sheet's name must end in .png, not {path.name}")
    if path.exists():
        with suppress(InputError), open_image(path) as image:
            if image.info.get("Software") == _SOFTWARE:
                return
        raise InputError(f"{path} exists, and is not an earlier sheet. Give another --out.")


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's own font, which has more scripts than Pillow's."""
    return ImageFont.truetype(findfont("DejaVu Sans"), size)


def contact_sheet(rows: Sequence[Sequence[tuple[str, Pixels]]]) -> Image.Image:
    """A grid of pictures at their own sizes, each under its caption."""
    width = max(pixels.shape[1] for row in rows for _, pixels in row)
    text = max(11, width // 28)
    gap, caption = text // 2, 3 * text // 2
    heights = [caption + max(pixels.shape[0] for _, pixels in row) + gap for row in rows]
    size = (width + gap) * max(map(len, rows)) + gap, sum(heights) + gap
    sheet = Image.new("RGB", size, _PAPER)
    top = gap
    for row, height in zip(rows, heights, strict=True):
        for column, (label, pixels) in enumerate(row):
            # A cell of its own cuts a long caption off before the next one.
            cell = Image.new("RGB", (width, height), _PAPER)
            ImageDraw.Draw(cell).text((0, 0), printable(label), _INK, font(text))
            cell.paste(Image.fromarray(pixels), (0, caption))
            sheet.paste(cell, (gap + column * (width + gap), top))
        top += height
    return sheet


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
