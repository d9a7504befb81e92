"""A study's means, spreads, intervals and paired differences, from its result files."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from detectors.data.class_names import listed
from detectors.evaluation.bootstrap import DRAWS, Resamples, interval
from detectors.evaluation.metrics import TITLES
from detectors.evaluation.scope import MEASURES, titles
from detectors.study.plan import Study
from detectors.study.results import Result, read_result, unpack
from physaug_cuda.io import InputError, printable

_NAMED = 6  # cells or conditions in a note

BySeed = dict[int, Resamples]


@dataclass(frozen=True)
class OverSeeds:
    values: dict[int, float]
    mean: float | None = None
    sd: float | None = None  # the sample standard deviation, which one seed does not have
    low: float | None = None  # the mean's interval over images, which older results do not give
    high: float | None = None

    @staticmethod
    def of(resamples: BySeed) -> "OverSeeds":
        if not (values := {seed: float(own[0]) for seed, own in resamples.items()}):
            return OverSeeds(values)
        sd = stdev(values.values()) if len(values) > 1 else None
        between = interval(np.mean([*resamples.values()], 0))
        return OverSeeds(values, fmean(values.values()), sd, *between)


@dataclass(frozen=True)
class Row:
    score: OverSeeds
    difference: OverSeeds  # to the baseline, over the seeds that both have finished
    published: float | None


@dataclass(frozen=True)
class Comparison:
    study: str
    metric: str
    split: str
    images: int
    baseline: str
    arms: list[str]
    seeds: list[int]
    rows: dict[str, dict[str, Row]]  # by measure, condition or `corruption/NAME`, and then by arm
    per_class: dict[str, dict[str, dict[str, Row]]]  # with the class between those two
    notes: list[str]
    problems: list[str]

    @property
    def heading(self) -> str:
        return printable(
            f"{self.study}: {TITLES[self.metric]} of the last checkpoint, "
            f"on {self.images:,} images of {self.split}"
        )

    def title(self, measure: str) -> str:
        return titles(self.rows)[measure]

    @property
    def measures(self) -> list[str]:
        found = [name for name in MEASURES if name in self.rows]
        seen, seven = (self.rows.get(name, {}) for name in ("water_seen", "water_1_to_7"))
        is_repeat = all(arm in seven and row.score == seven[arm].score for arm, row in seen.items())
        return [name for name in found if name != "water_seen" or not is_repeat]


def compare(study: Study, out: Path) -> Comparison:
    """Needs only `results/` in `out`. Cells that differ from the study are named in the notes."""
    cells = study.cells()
    kept = [(x, read_result(x.result(out))) for x in cells if x.result(out).exists()]
    if not kept:
        raise InputError(f"{out / 'results'} has no result of this study")
    first_cell, first = max(kept, key=lambda pair: pair[1].format_version)
    values: dict[tuple[str, str], dict[str, BySeed]] = defaultdict(
        lambda: {x: {} for x in study.arms}
    )
    changed = defaultdict(list)
    for cell, result in kept:
        if _basis(result) != _basis(first) or result.data.differences(first.data):
            raise InputError(
                f"{cell.result(out)} and {first_cell.result(out)} differ in their data, metric or "
                "test conditions, and cannot be compared"
            )
        for key, value in _resamples(result).items():
            values[key][cell.arm][cell.config.seed] = value
        for change in result.differences(cell, study.scope):
            changed[change].append(cell.name)

    notes = []
    for change, names in changed.items():
        where = "all cells" if len(names) == len(kept) else listed(names, _NAMED)
        notes.append(f"Not as in the study file: {change}, in {where}.")
    if missing := [cell.name for cell in cells if not cell.result(out).exists()]:
        some = listed(missing, _NAMED)
        notes.append(f"{len(missing)} of {len(cells)} cells are not finished: {some}.")
    cited = dict.fromkeys(name for figures in study.published.values() for name in figures)
    if untested := [name for name in cited if (name, "") not in values]:
        notes.append(f"Published, but not tested here: {listed(untested, _NAMED)}.")
    per_class: dict[str, dict[str, dict[str, Row]]] = {name: {} for name, _ in values}
    for (name, column), by_arm in values.items():
        per_class[name][column] = _rows(study, name, by_arm, {} if column else study.published)
    rows = {name: own.pop("") for name, own in per_class.items()}
    return Comparison(
        study=study.name,
        metric=first.config.eval.metric,
        split=first.data.split,
        images=min(first.data.images, first.test.limit or first.data.images),
        baseline=study.baseline,
        arms=[arm for arm in study.arms if any(cell.arm == arm for cell, _ in kept)],
        seeds=study.seeds,
        rows=rows,
        per_class={name: own for name, own in per_class.items() if own},
        notes=notes + first.test.notes() + first.notes,
        problems=first.problems,
    )


def _basis(result: Result) -> object:
    test = result.test
    return result.config.eval.metric, test.pairs(), test.limit, test.min_score, test.renames()


def _resamples(result: Result) -> dict[tuple[str, str], Resamples]:
    """By condition and class, where "" is all classes."""
    found = {(x, z): unpack(text) for x, y in result.resamples.items() for z, text in y.items()}
    for name, score in _scores(result).items():
        found.setdefault((name, ""), np.full(1 + DRAWS, np.nan))[0] = score
    return found


def _scores(result: Result) -> dict[str, float]:
    scores = {x: y for x, y in (result.summary | result.conditions).items() if y is not None}
    severities = defaultdict(list)
    for name, value in scores.items():
        if name.startswith("corruption/"):
            severities[name.rpartition("/")[0]].append(value)
    return scores | {name: fmean(values) for name, values in severities.items()}


def _rows(
    study: Study, name: str, by_arm: dict[str, BySeed], cited: dict[str, dict[str, float]]
) -> dict[str, Row]:
    rows = {}
    for arm, own in by_arm.items():
        seen, base_seen = (study.arms[x].water.seen_types for x in (arm, study.baseline))
        is_pair = arm != study.baseline and (name != "water_seen" or seen == base_seen)
        base = by_arm[study.baseline] if is_pair else {}
        paired = {seed: value - base[seed] for seed, value in own.items() if seed in base}
        if own:
            published = cited.get(arm, {}).get(name)
            rows[arm] = Row(OverSeeds.of(own), OverSeeds.of(paired), published and published / 100)
    return rows
