"""A comparison as figures: every seed of every measure, and panels for the conditions."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from detectors.evaluation.corruptions import SEVERITIES, TUNING
from detectors.evaluation.summary import below
from detectors.report.figures import new_figure
from detectors.study.comparison import Comparison, OverSeeds
from detectors.study.tables import heading, title
from physaug_cuda.io import printable

_MARKERS = "os^DvP<X>*"


def plot_seeds(found: Comparison) -> Figure:
    """Scores above, and paired differences below."""
    measures = found.measures
    paired = any(row.difference.values for row in found.rows["clean"].values())
    size = max(7, 1.5 + 3 * len(measures)), (1 + paired) * (0.32 * len(found.arms) + 0.9) + 0.8
    figure = new_figure(*size, heading(found))
    grid = figure.subplots(1 + paired, len(measures), sharey=True, squeeze=False)
    for measure, column in zip(measures, grid.T, strict=True):
        rows = found.rows[measure]
        _draw_seeds(column[0], found, {arm: row.score for arm, row in rows.items()})
        column[0].set_title(title(found, measure), size=10, weight="bold")
        if paired:
            column[1].set_visible(any(row.difference.values for row in rows.values()))
            _draw_seeds(column[1], found, {arm: row.difference for arm, row in rows.items()})
            column[1].axvline(0, color="0.3", linewidth=0.8)
            column[1].set_xlabel(f"difference to {found.baseline}", size=9)
    _seed_legend(figure, found)
    return figure


def plot_corruptions(found: Comparison) -> Figure | None:
    names = [x for x in below(found.rows, "corruption") if "/" not in x]
    if not names:
        return None
    titles = [f"{name} (tuning)" if name in TUNING else name for name in names]
    figure, panels = _panels(found, titles, columns=5, height=2.1)
    for axes, name in zip(panels, names, strict=True):
        _draw_severities(axes, found, name)
    keys = [_key(arm, _colour(at), _marker(at)) for at, arm in enumerate(found.arms)]
    _legend(figure, keys, "By severity. Lines are means, and bands span the seeds.")
    return figure


def plot_domains(found: Comparison) -> Figure | None:
    """Water types are domains too."""
    names = [x for x in found.rows if x.startswith(("domain/", "water/"))]
    if not names:
        return None
    titles = [name.removeprefix("domain/").replace("water/", "water type ") for name in names]
    figure, panels = _panels(found, titles, columns=4, height=0.26 * len(found.arms) + 0.7)
    for axes, name in zip(panels, names, strict=True):
        _draw_seeds(axes, found, {arm: row.score for arm, row in found.rows[name].items()})
    _seed_legend(figure, found)
    return figure


def _panels(
    found: Comparison, titles: list[str], columns: int, height: float
) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(len(titles) / columns), min(columns, len(titles))
    figure = new_figure(max(7, 2.5 * columns + 0.7), rows * height + 1, heading(found))
    grid = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, text in zip(grid, titles, strict=False):
        axes.set_title(printable(text), size=10, parse_math=False)
        axes.tick_params(labelbottom=True)
    return figure, grid[: len(titles)]


def _draw_seeds(axes: Axes, found: Comparison, spreads: dict[str, OverSeeds]) -> None:
    # Each seed has its own height, so that equal scores do not hide each other.
    offsets = np.linspace(-0.3, 0.3, len(found.seeds) + 2)[1:-1]
    for at, arm in enumerate(found.arms):
        if (spread := spreads.get(arm)) and spread.mean is not None:
            axes.vlines(100 * spread.mean, at - 0.36, at + 0.36, "black", linewidth=1.5)
            for seed, value in spread.values.items():
                place = found.seeds.index(seed)
                style: dict[str, Any] = {"color": _colour(at), "markersize": 5, "alpha": 0.85}
                axes.plot(100 * value, at + offsets[place], _marker(place), **style)
    axes.set_yticks(range(len(found.arms)), found.arms)
    axes.set_ylim(len(found.arms) - 0.5, -0.5)
    _tidy(axes)


def _draw_severities(axes: Axes, found: Comparison, corruption: str) -> None:
    names = {0: "clean"} | {x: f"corruption/{corruption}/{x}" for x in SEVERITIES}
    tested = {x: found.rows[name] for x, name in names.items() if name in found.rows}
    for at, arm in enumerate(found.arms):
        scores = [100 * np.array([*x[arm].score.values.values()]) for x in tested.values()]
        means, lows, highs = ([f(x) for x in scores] for f in (np.mean, np.min, np.max))
        axes.plot([*tested], means, marker=_marker(at), color=_colour(at), ms=3.5, lw=1.2)
        axes.fill_between([*tested], lows, highs, color=_colour(at), alpha=0.15, linewidth=0)
    axes.set_xticks([*tested], [str(x or "clean") for x in tested])
    _tidy(axes)


def _tidy(axes: Axes) -> None:
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_color("0.8")
    axes.grid(color="0.92")
    axes.set_axisbelow(True)


def _seed_legend(figure: Figure, found: Comparison) -> None:
    keys = [_key(f"seed {x}", "0.4", mark) for x, mark in zip(found.seeds, _MARKERS, strict=False)]
    _legend(figure, [*keys, _key("mean", "black", "|")])


def _legend(figure: Figure, keys: list[Line2D], caption: str | None = None) -> None:
    columns = int(figure.get_figwidth() / 1.7)
    figure.legend(
        handles=keys, title=caption, loc="outside lower center", ncols=columns, frameon=False
    )


def _key(label: str, colour: ColorType, marker: str) -> Line2D:
    return Line2D([], [], label=label, color=colour, marker=marker, linestyle="")


def _colour(at: int) -> ColorType:
    """Ten strong colours, and then their pale twins."""
    return colormaps["tab20"](2 * (at % 10) + at // 10 % 2)


def _marker(at: int) -> str:
    return _MARKERS[at % len(_MARKERS)]
