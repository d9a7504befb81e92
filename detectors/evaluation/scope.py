"""The conditions that a run can be tested under, and the means over them that papers report."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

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
    "domain_mpc": "mean over domains",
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


def _as_pairs(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    if not all(isinstance(x, str | int) for x in given.values()):
        raise ValueError("domain and rename take a name or a path for each name")
    return [f"{x}={y}" for x, y in given.items()]


Pairs = Annotated[list[str], BeforeValidator(_as_pairs)]


def read_pairs(option: str, pairs: Iterable[str], *, alone: bool = False) -> dict[str, str]:
    """With `alone`, `a` means `a=a`."""
    found: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.partition("=") if "=" in pair or not alone else (pair, "", pair)
        if not (name and value):
            raise InputError(f"{option} takes NAME=VALUE, not {pair!r}")
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} has {name!r} twice")
    return found


@NO_OTHER_KEYS
@dataclass(slots=True)
class Scope:
    """The test conditions. Clean images, domains and trained water types need no asking."""

    corruptions: list[str] | str = field(default_factory=list)
    """Names, `all` for ImageNet-C's 15, or `tuning` for its other 4."""
    severities: list[int] = field(default_factory=lambda: list(SEVERITIES))
    """From 1 to 5. By default all five."""
    domain: Pairs = field(default_factory=list)
    """Other conditions, each as `NAME=PATH` of a data set or `NAME=SPLIT` of this one. By default
    the splits that lie beside the tested one."""
    by: list[str] = field(default_factory=list)
    """Scores the images apart by these attributes, such as BDD100K's `timeofday` and `weather`."""
    rename: Pairs = field(default_factory=list)
    """Each `OLD=NEW` renames a class, in the models and in the data. Several may become one."""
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

    def domains(self) -> dict[str, str]:
        return read_pairs("domain", self.domain, alone=True)

    def renames(self) -> dict[str, str]:
        return read_pairs("rename", self.rename)

    def check(self, own: EvalConfig) -> None:
        self.renames()
        if self.domains() and "domains" in self.skip:
            raise InputError("domains cannot be both asked for and skipped")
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


def groups(conditions: Collection[str], seen: Sequence[int]) -> dict[str, list[str]]:
    """What each mean is over: conditions, or means that come before it."""
    found: dict[str, list[str]] = {}

    def average(name: str, members: Iterable[str]) -> None:
        if tested := [x for x in members if x in conditions or x in found]:
            found[name] = tested

    average("domain_mpc", (x for x in conditions if x.startswith("domain/")))
    average("water_seen", (f"water/{number}" for number in seen))
    average("water_1_to_7", (f"water/{number}" for number in range(1, 8)))
    average("water_8", ["water/8"])
    for name in COMMON + TUNING:
        average(f"corruption/{name}", (f"corruption/{name}/{x}" for x in SEVERITIES))
    average("corruption_mpc", (f"corruption/{name}" for name in COMMON))
    average("tuning_mpc", (f"corruption/{name}" for name in TUNING))
    return found


def titles(rows: Collection[str]) -> dict[str, str]:
    """Of conditions and their means, in the order of a table."""
    kinds = "clean by/ domain/ domain_ water/ water_seen water_1 corruption_ tuning_ corruption/"
    found = {}
    for name in (x for kind in kinds.split() for x in rows if x.startswith(kind)):
        kind, _, rest = name.partition("/")
        counts = extent(name, rows)
        found[name] = {
            "by": rest.replace("=", ": ", 1),
            "domain": rest,
            "water": f"water type {rest}",
            "corruption": f"{rest.replace('/', ', severity ')} (synthetic)",
        }.get(kind) or MEASURES[name] + f" ({counts})" * bool(counts)
    return found | {"clean": "all"} if any(x.startswith("by/") for x in rows) else found


def summarise(conditions: dict[str, Scores], metric: str, seen: Sequence[int]) -> Report:
    """`means` of every metric, a `summary` of one, and `standard_mpc` for all of the 15 × 5."""
    means: dict[str, Scores] = {}
    for name, members in groups(conditions, seen).items():
        means[name] = mean_scores([conditions.get(x) or means[x] for x in members])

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
