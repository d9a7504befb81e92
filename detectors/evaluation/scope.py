"""The conditions that a run can be tested under, and the means over them that papers report."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from detectors.config import Count, EvalConfig, Share
from detectors.evaluation.metrics import Scores, mean_scores
from detectors.files.validation import NO_OTHER_KEYS
from physaug_cuda.io import InputError

COMMON = (
    *("gaussian_noise", "shot_noise", "impulse_noise"),
    *("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    *("snow", "frost", "fog", "brightness"),
    *("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
TUNING = ("speckle_noise", "gaussian_blur", "spatter", "saturate")
SEVERITIES = (1, 2, 3, 4, 5)
Pair = tuple[str, int]  # a corruption and a severity
_GROUPS = {"all": COMMON, "tuning": TUNING} | {name: (name,) for name in COMMON + TUNING}

Report = dict[str, Any]

MEASURES = {
    "clean": "clean",
    "domain_mpc": "mPC over domains",
    "water_seen": "seen water types",
    "water_1_to_7": "water types 1 to 7",
    "water_8": "water type 8",
    "corruption_mpc": "mPC",
    "tuning_mpc": "tuning mPC",
}


def select(corruptions: str | Sequence[str], severities: Sequence[int]) -> list[Pair]:
    """Pairs in the standard order, from names, `all` (the 15) and `tuning` (the other 4)."""
    words = [corruptions] if isinstance(corruptions, str) else corruptions
    for word in words:
        if word not in _GROUPS:
            raise InputError(f"there is no corruption {word!r}. Choose from: {', '.join(_GROUPS)}")
    if not severities or not set(severities) <= set(SEVERITIES):
        raise InputError(f"severities must be from 1 to 5, but are {list(severities)}")
    chosen = {name for word in words for name in _GROUPS[word]}
    return [(x, y) for x in COMMON + TUNING for y in SEVERITIES if x in chosen and y in severities]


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


def below(scores: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The entries `prefix/x`, by x."""
    start = f"{prefix}/"
    return {key.removeprefix(start): row for key, row in scores.items() if key.startswith(start)}


def summarise(conditions: dict[str, Scores], metric: str, seen: Sequence[int]) -> Report:
    """`means` of every metric, a `summary` of one, and `standard_mpc` for all of the 15 × 5."""
    means: dict[str, Scores] = {}

    def average(name: str, rows: Iterable[Scores | None]) -> None:
        if tested := [row for row in rows if row]:
            means[name] = mean_scores(tested)

    average("domain_mpc", below(conditions, "domain").values())
    average("water_seen", (conditions.get(f"water/{number}") for number in seen))
    average("water_1_to_7", (conditions.get(f"water/{number}") for number in range(1, 8)))
    average("water_8", [conditions.get("water/8")])
    for name in COMMON + TUNING:
        average(f"corruption/{name}", below(conditions, f"corruption/{name}").values())
    average("corruption_mpc", (means.get(f"corruption/{name}") for name in COMMON))
    average("tuning_mpc", (means.get(f"corruption/{name}") for name in TUNING))

    clean = conditions["clean"][metric]
    summary = {"clean": clean}
    for name, row in means.items():
        if "/" not in name:
            summary[name] = row[metric]
        if name.endswith("_mpc"):
            known = clean and row[metric] is not None
            summary[f"relative_{name}"] = row[metric] / clean if known else None
    standard = all(f"corruption/{name}/{s}" in conditions for name in COMMON for s in SEVERITIES)
    return {"summary": summary, "standard_mpc": standard, "means": means}


def extent(measure: str, conditions: Container[str]) -> str:
    """The corruptions × severities behind an mPC, so that a subset is not taken for all of them."""
    group = {"corruption_mpc": COMMON, "tuning_mpc": TUNING}.get(measure, ())
    pairs = [(x, y) for x in group for y in SEVERITIES if f"corruption/{x}/{y}" in conditions]
    return " × ".join(str(len(set(column))) for column in zip(*pairs, strict=True))
