"""The statistics of a study's finished cells: means, spreads and paired differences."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from detectors.evaluation.summary import MEASURES
from detectors.study.plan import Study
from detectors.study.results import Result, read_result
from physaug_cuda.io import InputError

BySeed = dict[int, float]


@dataclass(frozen=True)
class OverSeeds:
    values: BySeed
    mean: float | None
    sd: float | None  # the sample standard deviation, which one seed does not have

    @staticmethod
    def of(values: BySeed) -> "OverSeeds":
        mean = fmean(values.values()) if values else None
        return OverSeeds(values, mean, stdev(values.values()) if len(values) > 1 else None)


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
    notes: list[str]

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
    values: dict[str, dict[str, BySeed]] = defaultdict(lambda: {arm: {} for arm in study.arms})
    changed = defaultdict(list)
    for cell, result in kept:
        if _basis(result) != _basis(first) or result.data.differences(first.data):
            raise InputError(
                f"{cell.result(out)} and {first_cell.result(out)} differ in their data, metric or "
                "test conditions, and cannot be compared"
            )
        for name, value in _scores(result).items():
            values[name][cell.arm][cell.config.seed] = value
        for change in result.differences(cell, study.scope):
            changed[change].append(cell.name)

    notes = [
        f"Not as in the study file: {change}, in {'all cells' if len(x) == len(kept) else _few(x)}."
        for change, x in changed.items()
    ]
    if missing := [cell.name for cell in cells if not cell.result(out).exists()]:
        notes.append(f"{len(missing)} of {len(cells)} cells are not finished: {_few(missing)}.")
    cited = dict.fromkeys(name for figures in study.published.values() for name in figures)
    if untested := [name for name in cited if name not in values]:
        notes.append(f"Published, but not tested here: {_few(untested)}.")
    notes += first.test.notes() + [f"In the data: {problem}" for problem in first.problems]
    return Comparison(
        study=study.name,
        metric=first.config.eval.metric,
        split=first.data.split,
        images=min(first.data.images, first.test.limit or first.data.images),
        baseline=study.baseline,
        arms=[arm for arm in study.arms if any(cell.arm == arm for cell, _ in kept)],
        seeds=study.seeds,
        rows={name: _rows(study, name, by_arm) for name, by_arm in values.items()},
        notes=notes,
    )


def _basis(result: Result) -> object:
    return result.config.eval.metric, result.test.pairs(), result.test.limit, result.test.min_score


def _scores(result: Result) -> dict[str, float]:
    scores = {x: y for x, y in (result.summary | result.conditions).items() if y is not None}
    severities = defaultdict(list)
    for name, value in scores.items():
        if name.startswith("corruption/"):
            severities[name.rpartition("/")[0]].append(value)
    return scores | {name: fmean(values) for name, values in severities.items()}


def _rows(study: Study, name: str, by_arm: dict[str, BySeed]) -> dict[str, Row]:
    rows = {}
    for arm, own in by_arm.items():
        seen, base_seen = (study.arms[x].water.seen_types for x in (arm, study.baseline))
        is_pair = arm != study.baseline and (name != "water_seen" or seen == base_seen)
        base = by_arm[study.baseline] if is_pair else {}
        paired = {seed: value - base[seed] for seed, value in own.items() if seed in base}
        if own:
            published = study.published.get(arm, {}).get(name)
            rows[arm] = Row(OverSeeds.of(own), OverSeeds.of(paired), published and published / 100)
    return rows


def _few(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
