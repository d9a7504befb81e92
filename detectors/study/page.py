"""What a study's page shows: its estimates, and each arm's worst images."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from detectors.files.reading import read_json
from detectors.files.validation import from_file
from detectors.files.writing import write_json
from detectors.report.estimates import Estimate, Estimates
from detectors.report.page import Gallery
from detectors.study.comparison import Comparison
from detectors.study.plan import Cell

_FORMAT_VERSION = 1


@dataclass
class _Galleries:
    by_condition: dict[str, Gallery]
    format_version: int = _FORMAT_VERSION


def write_worst(path: Path, galleries: Mapping[str, Gallery]) -> None:
    write_json(path, asdict(_Galleries(dict(galleries))), indent=None)


def read_worst(cells: Sequence[Cell], out: Path) -> dict[str, Gallery]:
    """Of each arm's first finished cell whose run is at hand."""
    at_hand = [x for x in cells if x.worst(out).exists() and x.result(out).exists()]
    first = {cell.arm: cell for cell in reversed(at_hand)}
    joined: dict[str, Gallery] = {}
    for cell in (x for x in at_hand if x is first[x.arm]):
        path = cell.worst(out)
        saved = from_file(_Galleries, read_json(path), path, "format_version", _FORMAT_VERSION)
        for name, own in saved.by_condition.items():
            gallery = joined.setdefault(name, Gallery({}, []))
            (gallery.tallies[cell.name],) = own.tallies.values()
            gallery.pictures += [
                replace(x, marks={cell.name: y}) for x in own.pictures for y in x.marks.values()
            ]
    return joined


def as_estimates(found: Comparison, kind: str) -> dict[str, Estimates]:
    """By arm. `kind` is `score` or `difference`."""
    table: dict[str, Estimates] = {arm: {} for arm in found.arms}
    for name, rows in found.rows.items():
        for column, by_arm in ({"": rows} | found.per_class.get(name, {})).items():
            for arm, row in by_arm.items():
                if (own := getattr(row, kind)).values:
                    estimate = Estimate(value=own.mean, low=own.low, high=own.high, sd=own.sd)
                    table[arm].setdefault(name, {})[column] = estimate
    return table
