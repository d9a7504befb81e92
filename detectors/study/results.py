"""A finished cell's small result file, which is all that a report needs."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from detectors.config import Share
from detectors.config.checks import CheckedConfig
from detectors.config.loading import differences
from detectors.evaluation.scope import Scope
from detectors.files.reading import read_json
from detectors.files.validation import from_file
from detectors.files.writing import write_json
from detectors.study.plan import Cell

FORMAT_VERSION = 2  # 1 has no `data.content`, `files` or `problems`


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
