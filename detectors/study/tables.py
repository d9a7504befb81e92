"""A comparison as tables: for a terminal, as Markdown, and long for a spreadsheet."""

from collections.abc import Iterator
from typing import Any

from detectors.evaluation.corruptions import COMMON, SEVERITIES, TUNING
from detectors.evaluation.summary import MEASURES, below
from detectors.evaluation.tables import TITLES
from detectors.report.tables import align, literal, percent
from detectors.study.comparison import Comparison, OverSeeds, Row
from physaug_cuda.io import printable

Table = list[list[str]]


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
