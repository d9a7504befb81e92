"""A study's tables and plots, from its result files. Needs no data, checkpoint or torch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from detectors.evaluation.metrics import TITLES
from detectors.evaluation.scope import MEASURES, TUNING, below, extent
from detectors.files.writing import write_csv, write_json, write_text
from detectors.report.figures import new_figure, save_figure
from detectors.report.tables import align, literal, percent
from detectors.study.results import Comparison, OverSeeds, Row
from physaug_cuda.io import printable

FORMAT_VERSION = 1
TABLES = ("study.md", "study.csv", "study.json")

Table = list[list[str]]
Panel = tuple[str, dict[str, OverSeeds]]  # its title, and what it shows of each arm

_MARKERS = "os^DvP<X>*p"  # one more than the colours, so that no two arms look alike


def write_report(found: Comparison, out: Path) -> str:
    """Returns the tables for a terminal."""
    markdown, csv, json = (out / name for name in TABLES)
    write_text(markdown, as_markdown(found) + "\n")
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
    counts = extent(measure, found.rows)
    return f"{MEASURES[measure]} ({counts})" if counts else MEASURES[measure]


def as_text(found: Comparison) -> str:
    tables = map(align, _tables(found))
    return "\n\n".join([heading(found), *tables, "\n".join(map(printable, _notes(found)))])


def as_markdown(found: Comparison) -> str:
    tables = (align(table, "pipe") for table in _tables(found))
    return "\n\n".join([f"# {literal(heading(found))}", *tables, *map(literal, _notes(found))])


def csv_rows(found: Comparison) -> Iterator[list[Any]]:
    header = "measure arm seeds mean sd pairs difference difference_sd published"
    yield [*header.split(), *(f"seed{seed}" for seed in found.seeds)]
    for name, rows in found.rows.items():
        for arm, row in rows.items():
            score, gain = ([len(x.values), x.mean, x.sd] for x in (row.score, row.difference))
            yield [name, arm, *score, *gain, row.published, *map(row.score.values.get, found.seeds)]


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
    rows = {title(found, measure): found.rows[measure].items() for measure in found.measures}
    panels = [(name, {arm: row.score for arm, row in own}) for name, own in rows.items()]
    if any(row.difference.values for row in found.rows["clean"].values()):
        name = f"difference to {found.baseline}"
        panels += [(name, {arm: row.difference for arm, row in own}) for own in rows.values()]
    figure = _plot_by_seed(found, panels, columns=len(rows), sharex=False)
    for axes in figure.axes[len(rows) :]:
        axes.axvline(0, color="0.3", linewidth=0.8)
    return figure


def plot_domains(found: Comparison) -> Figure | None:
    """Water types are domains too."""
    waters = {f"water type {k}": own for k, own in below(found.rows, "water").items()}
    rows = below(found.rows, "domain") | waters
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
    figure = new_figure(max(7, 2.7 * columns + 1), rows * height + 1, heading(found))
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
