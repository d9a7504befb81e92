"""Each finished cell's small result file."""

from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detectors.config import Share
from detectors.config.loading import CheckedConfig, differences
from detectors.evaluation.bootstrap import DRAWS, Resamples
from detectors.evaluation.scope import Scope
from detectors.files.reading import read_json
from detectors.files.validation import from_file
from detectors.files.writing import write_json
from detectors.study.plan import Cell

# 2 has no `data.domains`, `notes` or `resamples`, and 1 no `data.content`, `files` or `problems`.
FORMAT_VERSION = 3
_NO_SCORE = 65535  # a resample is stored in 16 bits, as a share of one less than this


@dataclass(frozen=True)
class Data:
    """What results must share to be compared, wherever their files lay."""

    split: str
    images: int
    fingerprint: str = ""  # of the images' outline, which is all that format 1 knows of them
    foreign_corruptions: bool = False
    content: str | None = None
    domains: str | None = None  # the digest of those that were tested, and of the attributes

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
    notes: list[str] = field(default_factory=list)
    resamples: dict[str, dict[str, str]] = field(default_factory=dict)  # as `pack` gives them
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        self.test.check(self.config.eval)
        if "clean" not in self.summary:
            raise ValueError("it has no clean score")
        if any(
            len(unpack(x)) != 1 + DRAWS for row in self.resamples.values() for x in row.values()
        ):
            raise ValueError("its resamples are cut short")

    def differences(self, cell: Cell, scope: Scope) -> list[str]:
        """Each way in which this is not what the cell would give."""
        old, new = _normal(self.test), _normal(scope)
        tests = [f"test.{x} is {old[x]}, not {new[x]}" for x in new if old[x] != new[x]]
        return differences(self.config, cell.config) + tests


def _normal(scope: Scope) -> dict[str, Any]:
    corruptions = list(dict.fromkeys(name for name, _ in scope.pairs()))
    lists = {x: sorted(set(getattr(scope, x))) for x in ("severities", "skip", "by", "rename")}
    return asdict(scope) | lists | {"corruptions": corruptions, "domain": sorted(scope.domains())}


def pack(table: dict[str, Resamples], columns: list[str]) -> dict[str, dict[str, str]]:
    """By condition and class, in base64. The many corruptions keep only their mean over classes."""
    return {
        name: {
            column: b64encode(
                np.rint(np.nan_to_num(row * (_NO_SCORE - 1), nan=_NO_SCORE)).astype("<u2")
            ).decode()
            for column, row in zip(columns, rows, strict=True)
            if np.isfinite(row[0]) and not (column and name.startswith("corruption/"))
        }
        for name, rows in table.items()
    }


def unpack(text: str) -> Resamples:
    stored = np.frombuffer(b64decode(text), "<u2")
    return np.where(stored == _NO_SCORE, np.nan, stored / (_NO_SCORE - 1))


def write_result(path: Path, result: Result) -> None:
    write_json(path, asdict(result), indent=1, durable=True)


def read_result(path: Path) -> Result:
    return from_file(Result, read_json(path), path, "format_version", FORMAT_VERSION)
