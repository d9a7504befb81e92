"""A study's tables, plots and page, from its result files. Needs no data, checkpoint or torch."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from detectors.evaluation.scope import below, titles
from detectors.files.writing import write_csv, write_json, write_text
from detectors.report.estimates import estimate_table, span
from detectors.report.figures import save_figure
from detectors.report.page import Page, write_page
from detectors.report.tables import align, literal, percent
from detectors.study.comparison import Comparison, OverSeeds, Row
from detectors.study.page import as_estimates, read_worst
from detectors.study.plan import Cell
from detectors.study.plots import PLOTS
from physaug_cuda.io import printable

FORMAT_VERSION = 1
TABLES = ("study.md", "study.csv", "study.json", "study.html")

Table = list[list[str]]

_METHOD = (
    "In percent, as the mean ± the standard deviation over seeds, and below it the difference to "
    "{} with the same seed. The ± shows the chance of training, which the intervals leave out."
)


def write_report(found: Comparison, out: Path, cells: Sequence[Cell] = ()) -> str:
    """Returns the tables for a terminal. The page shows the worst images of these cells."""
    markdown, csv, json, html = (out / name for name in TABLES)
    write_text(markdown, as_markdown(found) + "\n")
    write_csv(csv, csv_rows(found))
    write_json(
        json, {"format_version": FORMAT_VERSION, **asdict(found, dict_factory=_known_bounds)}
    )
    names = list(TABLES)
    for name, plot in PLOTS.items():
        if figure := plot(found):
            save_figure(figure, out / name)
            names.append(name)
        else:  # an earlier report's would pass for this one's
            (out / name).unlink(missing_ok=True)
    rows = titles(found.rows)
    page = Page(
        title=found.heading,
        method=_METHOD.format(found.baseline),
        titles=rows,
        details=[x for x in rows if x.startswith("corruption/")],
        scores=as_estimates(found, "score"),
        differences=as_estimates(found, "difference"),
        notes=found.notes,
        problems=found.problems,
        plots={x: out / x for x in names if x in PLOTS},
        galleries=read_worst(cells, out),
    )
    write_page(html, page)
    return f"{as_text(found)}\n\n" + printable(f"Wrote {', '.join(names)} to {out}")


def _known_bounds(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {x: y for x, y in fields if y is not None or x not in ("low", "high")}


def as_text(found: Comparison) -> str:
    tables = map(align, _tables(found))
    return "\n\n".join([found.heading, *tables, "\n".join(map(printable, _notes(found)))])


def as_markdown(found: Comparison) -> str:
    tables = (align(table, "pipe") for table in _tables(found))
    return "\n\n".join([f"# {literal(found.heading)}", *tables, *map(literal, _notes(found))])


def csv_rows(found: Comparison) -> Iterator[list[Any]]:
    header = "measure arm seeds mean sd pairs difference difference_sd published"
    bounds = "low", "high", "difference_low", "difference_high"
    yield [*header.split(), *(f"seed{seed}" for seed in found.seeds), *bounds]
    for name, rows in found.rows.items():
        for arm, row in rows.items():
            both, by_seed = (row.score, row.difference), map(row.score.values.get, found.seeds)
            spreads = (y for x in both for y in (len(x.values), x.mean, x.sd))
            between = (y for x in both for y in (x.low, x.high))
            yield [name, arm, *spreads, row.published, *by_seed, *between]


def _notes(found: Comparison) -> list[str]:
    return [
        f"Means ± standard deviations over seeds. A difference is to {found.baseline} with the "
        "same seed, and an arm is ahead where it is positive.",
        *["An interval is that of 95% over the test images, for the mean of these seeds."]
        * bool(found.per_class),
        *found.notes,
        *(f"In the data: {problem}" for problem in found.problems),
    ]


def _tables(found: Comparison) -> Iterator[Table]:
    for measure in found.measures:
        table = [
            [
                found.title(measure),
                "seeds",
                "score",
                "interval",
                "difference",
                "interval",
                "ahead",
                "published",
            ]
        ]
        table += [[arm, *_cells(row)] for arm, row in found.rows[measure].items()]
        yield _transposed([x for x in _transposed(table) if set(x[1:]) != {"-"}])
    for kind in ("domain", "water", "corruption"):
        if own := {x: y for x, y in below(found.rows, kind).items() if "/" not in x}:
            cited = any(x.published is not None for rows in own.values() for x in rows.values())
            table = [[f"mean by {kind}" + (" (published)" if cited else ""), *found.arms]]
            table += [[x, *(_mean(rows.get(arm)) for arm in found.arms)] for x, rows in own.items()]
            # Water types have short names, and fit side by side better than arms do.
            yield _transposed(table) if kind == "water" else table
    rows = [x for x in titles(found.rows).items() if x[0].startswith(("by/", "domain/"))]
    if rows and found.per_class:
        yield estimate_table(
            "condition", rows, *(as_estimates(found, x) for x in ("score", "difference"))
        )


def _transposed(table: Table) -> Table:
    return [list(column) for column in zip(*table, strict=True)]


def _cells(row: Row) -> list[str]:
    gains = row.difference.values.values()
    ahead = f"{sum(gain > 0 for gain in gains)} of {len(gains)}" if gains else "-"
    both = (row.score, ""), (row.difference, "+")
    spreads = [z for x, y in both for z in (_spread(x, y), span(x.low, x.high, y) or "-")]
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
