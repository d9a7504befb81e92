"""What a run is tested under, apart from where the files lie."""

from dataclasses import dataclass, field
from typing import Literal

from detectors.config import Count, EvalConfig, Share
from detectors.evaluation.corruptions import SEVERITIES, select
from detectors.files.validation import NO_OTHER_KEYS
from physaug_cuda.io import InputError


@NO_OTHER_KEYS
@dataclass(slots=True)
class Scope:
    """The test conditions. Clean images, domains and trained water types need no asking."""

    corruptions: list[str] | str = field(default_factory=list)
    """Names, `all` for ImageNet-C's 15, or `tuning` for its other 4."""
    severities: list[int] = field(default_factory=lambda: list(SEVERITIES))
    """From 1 to 5. By default all five."""
    water: bool = False
    """Tests the eight water types also on a run that was not trained on them."""
    skip: list[Literal["domains", "water"]] = field(default_factory=list)
    """Leaves out the domains or the water types."""
    limit: Count | None = None
    """Tests only this many images of each split, the same ones for every run."""
    min_score: Share | None = None
    """Cuts detections below this confidence. The DG-YOLO paper cuts at 0.5."""

    def pairs(self) -> list[tuple[str, int]]:
        return select(self.corruptions, self.severities)

    def check(self, own: EvalConfig) -> None:
        if not self.pairs() and set(self.severities) != set(SEVERITIES):
            raise InputError("severities need corruptions: name some, or `all`")
        if self.water and "water" in self.skip:
            raise InputError("the water types cannot be both asked for and skipped")
        if self.min_score is not None and self.min_score < own.min_score:
            raise InputError(f"min_score must be from the run's own {own.min_score} to 1")

    def notes(self) -> list[str]:
        cut = f"Detections below {self.min_score} are cut: this is not standard AP."
        return [] if self.min_score is None else [cut]
