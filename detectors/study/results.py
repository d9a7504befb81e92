"""Each finished cell's small result file, and their means, spreads and paired differences."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from detectors.config import Share
from detectors.config.loading import CheckedConfig, differences
from detectors.evaluation.scope import MEASURES, Scope
from detectors.files.reading import read_json
from detectors.files.validation import from_file
from detectors.files.writing import write_json
from detectors.study.plan import Cell, Study
from physaug_cuda.io import InputError

FORMAT_VERSION = 2  # 1 has no `data.content`, `files` or `problems`

BySeed = dict[int, float]


@dataclass(frozen=True)
class Data:
    """What results must share to be compared, wherever their files lay."""

    split: str
    images: int
    fingerprint: str = ""  # of the images' outline, which is all that format 1 knows of them
    foreign_corruptions: bool = False
    content: str | None = None

    def differences(self, other: "Data") -> list[str]:
        pairs = ((name, x, getattr(other, name)) for name, x in vars(self).items())
        return [
            f"data.{name} is {x}, not {y}" for name, x, y in pairs if x != y and None not in (x, y)
        ]


@dataclass(frozen=True)
class Result:
    config: CheckedConfig  # without the data's location
    test: Scope
    data: Data
    summary: dict[str, Share | None]  # in the config's `eval.metric`, as are the conditions
    conditions: dict[str, Share | None]
    seconds: dict[str, float]  # to `train` and to `test`
    resumed: bool  # the seconds are then only those since
    device: str
    versions: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # the digests of weights and style photos
    problems: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        self.test.check(self.config.eval)
        if "clean" not in self.summary:
            raise ValueError("it has no clean score")

    def differences(self, cell: Cell, scope: Scope) -> list[str]:
        """Each way in which this is not what the cell would give."""
        old, new = _normal(self.test), _normal(scope)
        tests = [f"test.{x} is {old[x]}, not {new[x]}" for x in new if old[x] != new[x]]
        return differences(self.config, cell.config) + tests


def _normal(scope: Scope) -> dict[str, Any]:
    corruptions = list(dict.fromkeys(name for name, _ in scope.pairs()))
    lists = {"severities": sorted(set(scope.severities)), "skip": sorted(set(scope.skip))}
    return asdict(scope) | lists | {"corruptions": corruptions}


def write_result(path: Path, result: Result) -> None:
    write_json(path, asdict(result), indent=1, durable=True)


def read_result(path: Path) -> Result:
    return from_file(Result, read_json(path), path, "format_version", FORMAT_VERSION)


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
