"""Saves figures, and lays pictures out side by side."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from detectors.data.records import Pixels
from physaug_cuda.io import InputError, atomically, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SOFTWARE = "physaug-detect"
_PAPER, _INK = (24, 26, 30), (235, 235, 235)


def save_figure(figure: Figure, path: Path) -> None:
    with atomically(path) as partial:
        figure.savefig(partial, dpi=130)


def save_picture(image: Image.Image, path: Path) -> None:
    with atomically(path) as partial:
        image.save(partial, quality=92)


def check_sheet_path(path: Path) -> None:
    """A sheet may replace an earlier sheet, and no other file."""
    if path.suffix.lower() != ".png":
        raise InputError(f"a sheet's name must end in .png, not {path.name}")
    if path.exists():
        with suppress(OSError), Image.open(path) as image:
            if image.info.get("Software") == _SOFTWARE:
                return
        raise InputError(f"{path} exists, and is not an earlier sheet. Give another --out.")


def save_sheet(sheet: Image.Image, path: Path) -> None:
    about = PngInfo()
    about.add_text("Software", _SOFTWARE)
    with atomically(path) as partial:
        sheet.save(partial, pnginfo=about)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's own font, which has more scripts than Pillow's."""
    from matplotlib.font_manager import findfont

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
