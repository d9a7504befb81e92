"""What a run has measured. It lives in the checkpoint, so a resumed log has no gap or repeat."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

Row = dict[str, Any]


@dataclass
class History:
    rows: list[Row] = field(default_factory=list)  # each the mean of some steps
    pending: list[Row] = field(default_factory=list)  # the batches that are not in a row yet
    validations: list[Row] = field(default_factory=list)

    def close_row(self, **position: float) -> None:
        means = {name: _mean([row[name] for row in self.pending]) for name in self.pending[0]}
        self.rows.append(position | means)
        self.pending = []

    def validated_at(self, step: int) -> bool:
        return bool(self.validations) and self.validations[-1]["step"] == step

    def best(self, metric: str) -> Row:
        """The latest of equals."""
        return max(reversed(self.validations), key=lambda row: row[metric] or 0)


def _mean(values: list[float]) -> float | None:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else None
