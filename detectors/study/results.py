"""A finished cell's small result file, which is all that a report needs."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from detectors.config.loading import config_from, differences, typed
from detectors.config.schema import Config
from detectors.data.parsing import read_json
from detectors.evaluation.scope import Scope, check_min_score
from detectors.files.text import write_json
from detectors.study.plan import Cell
from physaug_cuda.io import InputError

FORMAT_VERSION = 1

Values = dict[str, float | None]


@dataclass(frozen=True)
class Result:
    config: dict[str, Any]  # without the data's location
    test: dict[str, Any]
    data: dict[str, Any]  # the same for all cells of a study, wherever they ran
    summary: Values  # in the config's `eval.metric`, as are the conditions
    conditions: Values
    seconds: dict[str, float]  # to `train` and to `test`
    resumed: bool  # the seconds are then only those since
    device: str
    versions: dict[str, str]

    @cached_property
    def settings(self) -> Config:
        return config_from(self.config)

    @cached_property
    def scope(self) -> Scope:
        return typed(Scope, self.test)

    def differences(self, cell: Cell, scope: Scope) -> list[str]:
        """Each way in which this is not what the cell would give."""
        old, new = _normal(self.scope), _normal(scope)
        tests = [f"test.{x} is {old[x]}, not {new[x]}" for x in new if old[x] != new[x]]
        return differences(self.settings, cell.config) + tests


def _normal(scope: Scope) -> dict[str, Any]:
    corruptions = list(dict.fromkeys(name for name, _ in scope.pairs()))
    lists = {"severities": sorted(set(scope.severities)), "skip": sorted(set(scope.skip))}
    return asdict(scope) | lists | {"corruptions": corruptions}


@dataclass(frozen=True)
class Folder:
    """Where a study keeps each cell's files."""

    root: Path

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def result(self, cell: Cell) -> Path:
        return self.results / f"{cell.name}.json"

    def run(self, cell: Cell) -> Path:
        return self.root / "runs" / cell.name

    def log(self, cell: Cell) -> Path:
        return self.logs / f"{cell.name}.log"


def write_result(path: Path, result: Result) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **asdict(result)}, indent=1, durable=True)


def read_result(path: Path) -> Result:
    found = read_json(path)
    version = found.pop("format_version", None) if isinstance(found, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}. Upgrade physaug-cuda to read it.")
    try:
        result = Result(**found)
        result.scope.check()
        check_min_score(result.scope.min_score, result.settings.eval)
        scores = [*result.summary.values(), *result.conditions.values(), result.summary["clean"]]
        is_whole = version == FORMAT_VERSION and result.data["split"] and result.data["images"] > 0
        if is_whole and all(x is None or 0 <= x <= 1 for x in scores):
            return result
    except (TypeError, AttributeError, KeyError, InputError):
        pass
    raise InputError(f"{path} is damaged, or is no result of a study. Delete it to run its cell.")
