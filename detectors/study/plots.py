"""A study's plots: each seed's score, by measure, domain and corruption."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from detectors.evaluation.scope import TUNING, below
from detectors.report.figures import new_figure
from detectors.study.comparison import Comparison, OverSeeds
from physaug_cuda.io import printable

Panel = tuple[str, dict[str, OverSeeds]]  # its title, and what it shows of each arm

_MARKERS = "os^DvP<X>*p"  # one more than the colours, so that no two arms look alike


def plot_seeds(found: Comparison) -> Figure:
    """Scores above, and paired differences below."""
    rows = {found.title(measure): found.rows[measure].items() for measure in found.measures}
    panels = [(name, {arm: row.score for arm, row in own}) for name, own in rows.items()]
    if any(row.difference.values for row in found.rows["clean"].values()):
        name = f"difference to {found.baseline}"
        panels += [(name, {arm: row.difference for arm, row in own}) for own in rows.values()]
    figure = _plot_by_seed(found, panels, columns=len(rows), sharex=False)
    for axes in figure.axes[len(rows) :]:
        axes.axvline(0, color="0.3", linewidth=0.8)
    return figure


def plot_domains(found: Comparison) -> Figure | None:
    """Attributes' values and water types are domains too."""
    waters = {f"water type {k}": own for k, own in below(found.rows, "water").items()}
    rows = below(found.rows, "by") | below(found.rows, "domain") | waters
    panels = [(name, {arm: row.score for arm, row in own.items()}) for name, own in rows.items()]
    return _plot_by_seed(found, panels, columns=4, sharex=True) if panels else None


def _plot_by_seed(found: Comparison, panels: list[Panel], columns: int, sharex: bool) -> Figure:
    height = 0.3 * len(found.arms) + 0.8
    figure = _grid(found, [name for name, _ in panels], columns, height, sharex)
    # Each seed has its own height, so that equal scores do not hide each other.
    offsets = np.linspace(-0.3, 0.3, len(found.seeds) + 2)[1:-1]
    for axes, (_, spreads) in zip(figure.axes, panels, strict=True):
        axes.set_visible(any(spread.values for spread in spreads.values()))
        axes.set_yticks(range(len(found.arms)), found.arms)
        axes.set_ylim(len(found.arms) - 0.5, -0.5)
        for at, arm in enumerate(found.arms):
            if (spread := spreads.get(arm)) and spread.mean is not None:
                axes.vlines(100 * spread.mean, at - 0.36, at + 0.36, "black", linewidth=1.5)
                for seed, value in spread.values.items():
                    place = found.seeds.index(seed)
                    point = 100 * value, at + offsets[place], _marker(place)
                    axes.plot(*point, color=f"C{at}", markersize=5, alpha=0.85)
    marks = dict(zip((f"seed {x}" for x in found.seeds), _MARKERS, strict=False)) | {"mean": "|"}
    _legend(figure, [Line2D([], [], label=x, marker=y, c="0.3", ls="") for x, y in marks.items()])
    return figure


def plot_corruptions(found: Comparison) -> Figure | None:
    names = [x for x in below(found.rows, "corruption") if "/" not in x]
    if not names:
        return None
    titles = [f"{name} (tuning)" if name in TUNING else name for name in names]
    figure = _grid(found, titles, most=5, height=2.1, sharex=True)
    for axes, name in zip(figure.axes, names, strict=True):
        tested = {"clean": found.rows["clean"]} | below(found.rows, f"corruption/{name}")
        severities = [0, *map(int, list(tested)[1:])]
        axes.set_xticks(severities, tested)
        for at, arm in enumerate(found.arms):
            scores = 100 * np.array([[*x[arm].score.values.values()] for x in tested.values()])
            axes.plot(severities, scores.mean(1), c=f"C{at}", marker=_marker(at), ms=3.5, label=arm)
            axes.fill_between(severities, scores.min(1), scores.max(1), fc=f"C{at}", alpha=0.15)
    _legend(figure, axes.lines, "By severity. Lines are means, and bands span the seeds.")
    return figure


def _grid(found: Comparison, titles: list[str], most: int, height: float, sharex: bool) -> Figure:
    """A panel for each title, with at `most` so many in a row."""
    rows, columns = math.ceil(len(titles) / most), min(most, len(titles))
    figure = new_figure(max(7, 2.7 * columns + 1), rows * height + 1, found.heading)
    figure.subplots(rows, columns, sharex=sharex, sharey=True)
    for axes in figure.axes[len(titles) :]:
        axes.remove()
    for axes, text in zip(figure.axes, titles, strict=True):
        axes.set_title(printable(text), size=10, parse_math=False)
        axes.tick_params(labelbottom=True, length=0, labelsize=9)
        axes.spines[:].set_color("0.8")
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
    return figure


def _legend(figure: Figure, keys: Sequence[Line2D], caption: str | None = None) -> None:
    style: Any = {"title": caption, "ncols": int(figure.get_figwidth() / 1.7), "frameon": False}
    figure.legend(handles=keys, loc="outside lower center", **style)


def _marker(at: int) -> str:
    return _MARKERS[at % len(_MARKERS)]


PLOTS = {"seeds.png": plot_seeds, "corruptions.png": plot_corruptions, "domains.png": plot_domains}
