"""What the plots share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detectors.report.tables import percent
from physaug_cuda.io import atomically, printable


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
