"""A study's tables and plots, from its result files. Needs no data, checkpoint or torch."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from detectors.evaluation.metrics import TITLES
from detectors.evaluation.scope import COMMON, MEASURES, SEVERITIES, TUNING, below
from detectors.files.writing import write_csv, write_json, write_text
from detectors.report.figures import new_figure, save_figure
from detectors.report.tables import align, literal, percent
from detectors.study.results import Comparison, OverSeeds, Row
from physaug_cuda.io import printable

FORMAT_VERSION = 1
TABLES = ("study.md", "study.csv", "study.json")

Table = list[list[str]]

_MARKERS = "os^DvP<X>*"


def write_report(found: Comparison, out: Path) -> str:
    """Returns the tables for a terminal."""
    markdown, csv, json = (out / name for name in TABLES)
    write_text(markdown, as_markdown(found))
    write_csv(csv, csv_rows(found))
    write_json(json, {"format_version": FORMAT_VERSION, **asdict(found)})
    names = list(TABLES)
    for name, plot in PLOTS.items():
        if figure := plot(found):
            save_figure(figure, out / name)
            names.append(name)
        else:  # an earlier report's would pass for this one's
            (out / name).unlink(missing_ok=True)
    return f"{as_text(found)}\n\n" + printable(f"Wrote {', '.join(names)} to {out}")


def heading(found: Comparison) -> str:
    return printable(
        f"{found.study}: {TITLES[found.metric]} of the last checkpoint, "
        f"on {found.images:,} images of {found.split}"
    )


def title(found: Comparison, measure: str) -> str:
    """Says what an mPC averages, so that a subset is not taken for the standard figure."""
    group = {"corruption_mpc": COMMON, "tuning_mpc": TUNING}.get(measure, ())
    pairs = [(x, y) for x in group for y in SEVERITIES if f"corruption/{x}/{y}" in found.rows]
    if not pairs:
        return MEASURES[measure]
    names, severities = (len(set(column)) for column in zip(*pairs, strict=True))
    return f"{MEASURES[measure]} ({names} × {severities})"


def as_text(found: Comparison) -> str:
    tables = map(align, _tables(found))
    return "\n\n".join([heading(found), *tables, "\n".join(map(printable, _notes(found)))])


def as_markdown(found: Comparison) -> str:
    tables = (align(table, "pipe") for table in _tables(found))
    return (
        "\n\n".join([f"# {literal(heading(found))}", *tables, *map(literal, _notes(found))]) + "\n"
    )


def csv_rows(found: Comparison) -> Iterator[list[Any]]:
    header = "measure arm seeds mean sd pairs difference difference_sd published"
    yield [*header.split(), *(f"seed{seed}" for seed in found.seeds)]
    for name, rows in found.rows.items():
        for arm, row in rows.items():
            spreads = [
                y for x in (row.score, row.difference) for y in (len(x.values), x.mean, x.sd)
            ]
            yield [name, arm, *spreads, row.published, *map(row.score.values.get, found.seeds)]


def _notes(found: Comparison) -> list[str]:
    return [
        f"Means ± standard deviations over seeds. A difference is to {found.baseline} with the "
        "same seed, and an arm is ahead where it is positive.",
        *found.notes,
    ]


def _tables(found: Comparison) -> Iterator[Table]:
    for measure in found.measures:
        table = [[title(found, measure), "seeds", "score", "difference", "ahead", "published"]]
        table += [[arm, *_cells(row)] for arm, row in found.rows[measure].items()]
        yield _transposed([x for x in _transposed(table) if set(x[1:]) != {"-"}])
    for kind in ("domain", "water", "corruption"):
        if own := {x: y for x, y in below(found.rows, kind).items() if "/" not in x}:
            cited = any(x.published is not None for rows in own.values() for x in rows.values())
            table = [[f"mean by {kind}" + (" (published)" if cited else ""), *found.arms]]
            table += [[x, *(_mean(rows.get(arm)) for arm in found.arms)] for x, rows in own.items()]
            # Water types have short names, and fit side by side better than arms do.
            yield _transposed(table) if kind == "water" else table


def _transposed(table: Table) -> Table:
    return [list(column) for column in zip(*table, strict=True)]


def _cells(row: Row) -> list[str]:
    gains = row.difference.values.values()
    ahead = f"{sum(gain > 0 for gain in gains)} of {len(gains)}" if gains else "-"
    spreads = _spread(row.score), _spread(row.difference, "+")
    return [str(len(row.score.values)), *spreads, ahead, percent(row.published)]


def _spread(spread: OverSeeds, sign: str = "") -> str:
    if spread.mean is None:
        return "-"
    deviation = "" if spread.sd is None else f" ± {percent(spread.sd)}"
    return f"{100 * spread.mean:{sign}.1f}{deviation}"


def _mean(row: Row | None) -> str:
    if row is None:
        return "-"
    published = "" if row.published is None else f" ({percent(row.published)})"
    return percent(row.score.mean) + published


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


PLOTS = {"seeds.png": plot_seeds, "corruptions.png": plot_corruptions, "domains.png": plot_domains}
