"""What a run is tested under, apart from where the files lie."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from detectors.config.schema import EvalConfig
from detectors.evaluation.corruptions import SEVERITIES, select
from physaug_cuda.io import InputError


@dataclass(slots=True)
class Scope:
    """The test conditions. Clean images, domains and trained water types need no asking.

    Args:
        corruptions: Names, `all` for ImageNet-C's 15, or `tuning` for its other 4.
        severities: From 1 to 5.
        water: Tests the eight water types also on a run that was not trained on them.
        skip: Leaves out the domains or the water types.
        limit: Tests only this many images of each split, the same ones for every run.
        min_score: Cuts detections below this confidence.
    """

    corruptions: list[str] | str = field(default_factory=list)
    severities: list[int] = field(default_factory=lambda: list(SEVERITIES))
    water: bool = False
    skip: list[Literal["domains", "water"]] = field(default_factory=list)
    limit: int | None = None
    min_score: float | None = None

    def pairs(self) -> list[tuple[str, int]]:
        return select(self.corruptions, self.severities)

    def check(self) -> None:
        if not self.pairs() and set(self.severities) != set(SEVERITIES):
            raise InputError("severities need corruptions: name some, or `all`")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"the limit must be at least 1 image, but is {self.limit}")


def check_min_score(min_score: float | None, own: EvalConfig) -> None:
    if min_score is not None and not own.min_score <= min_score <= 1:
        raise InputError(
            f"min_score must be from the run's own {own.min_score} to 1, but is {min_score}"
        )


def min_score_notes(min_score: float | None) -> list[str]:
    if min_score is None:
        return []
    return [f"Detections below {min_score} are cut: this is not standard AP."]
