"""Style distances and gains, as a table and a plot."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from detectors.evaluation.tables import TITLES
from detectors.files.text import write_json
from detectors.report.pictures import save_figure
from detectors.report.tables import align
from detectors.study.gains import Report, paired
from detectors.water.types import TYPES

_DISTANCE = "Style distance, % of the largest"
_NAMES = ["original", *(f"type {k}" for k in TYPES)]


def write_styles(report: Report, out: Path) -> str:
    """Returns the tables for a terminal."""
    write_json(out / "styles.json", report)
    save_figure(plot_styles(report), out / "styles.png")
    rows = zip(_NAMES, _relative(report), strict=True)
    parts = [align([[_DISTANCE, *_NAMES], *([k, *(f"{x:.1f}" for x in row)] for k, row in rows)])]
    if "gains" in report:
        gains = zip(report["trained_types"], report["gains"], strict=True)
        body = ([f"originals + type {k}", *(f"{100 * x:+.1f}" for x in row)] for k, row in gains)
        parts += [align([[_gain_title(report), *_NAMES[1:-1]], *body]), _correlations(report)]
    return "\n\n".join(parts)


def _gain_title(report: Report) -> str:
    return f"Gain in {TITLES[report['metric']]} over the baseline"


def _correlations(report: Report) -> str:
    values = report["correlation"], report["correlation_across_types"]
    of_all, across = ("undefined" if x is None else f"{x:.3f}" for x in values)
    return f"Negated Pearson correlation: {of_all} ({across} without each run's own type)"


def plot_styles(report: Report) -> Figure:
    panels = 1 + ("gains" in report)
    figure = Figure(figsize=(6.5 * panels, 5.5), layout="constrained")
    _draw_distances(figure.add_subplot(1, panels, 1), _relative(report))
    if "gains" in report:
        axes = figure.add_subplot(1, panels, 2)
        distances, gains, own = paired({**report, "distances": _relative(report)})
        for label, chosen in (("tested on another type", ~own), ("tested on its own type", own)):
            axes.scatter(distances[chosen], 100 * gains[chosen], label=label)
        axes.set(xlabel=_DISTANCE, ylabel=_gain_title(report))
        axes.set_title(_correlations(report), size=10)
        axes.legend()
    return figure


def _draw_distances(axes: Axes, relative: NDArray[np.float64]) -> None:
    axes.imshow(relative, cmap="Blues", vmin=0, vmax=100)
    for (row, column), value in np.ndenumerate(relative):
        colour = "white" if value > 60 else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(_NAMES)), _NAMES, size=8)
    axes.set_yticks(range(len(_NAMES)), _NAMES, size=8)
    axes.set_title(_DISTANCE, size=10)


def _relative(report: Report) -> NDArray[np.float64]:
    return 100 * np.array(report["distances"]) / (np.max(report["distances"]) or 1)
