"""Reads a study file into its cells: one config for each arm and seed."""

import re
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from detectors.config import Config
from detectors.config.loading import (
    ConfigFile,
    Settings,
    config_from,
    find_file,
    flatten,
    idle_settings,
    refuse_idle,
    typed,
)
from detectors.evaluation.scope import MEASURES, Scope
from detectors.files.validation import NO_OTHER_KEYS, refusal, validated
from detectors.files.yaml_files import Document
from physaug_cuda.io import InputError

SHIPPED = {x.stem: x for x in sorted(Path(__file__).with_name("shipped").glob("*.yaml"))}
MAX_CELLS = 10_000

_ARM_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]{0,59}")
# Scores are compared only on the same images, in the same metric.
_SHARED = ("data", "images", "train.split", "train.holdout", "eval.split", "eval.metric")


class Cell(NamedTuple):
    arm: str
    config: Config

    @property
    def name(self) -> str:
        return f"{self.arm}-seed{self.config.seed}"

    def result(self, out: Path) -> Path:
        return out / "results" / f"{self.name}.json"

    def run(self, out: Path) -> Path:
        return out / "runs" / self.name

    def worst(self, out: Path) -> Path:
        return self.run(out) / "evaluation" / "worst.json"


@dataclass(frozen=True)
class Study:
    name: str
    arms: dict[str, Config]
    seeds: list[int]
    baseline: str
    scope: Scope
    published: dict[str, dict[str, float]]  # by arm and measure, in percent

    def __post_init__(self) -> None:
        _check_among("arm", [self.baseline], self.arms, "baseline")
        _check_among("arm", self.published, self.arms, "published")
        measures = {name for own in self.published.values() for name in own if "/" not in name}
        _check_among("measure", measures, MEASURES, "published")

    def cells(self, arms: Collection[str] = (), seeds: Collection[int] = ()) -> list[Cell]:
        """Seed by seed, so that a study that is cut short has whole pairs. By default all."""
        _check_among("arm", arms, self.arms)
        _check_among("seed", seeds, self.seeds)
        return [
            Cell(arm, replace(config, seed=seed))
            for seed in self.seeds
            for arm, config in self.arms.items()
            if (not arms or arm in arms) and (not seeds or seed in seeds)
        ]


@NO_OTHER_KEYS
@dataclass
class _File:
    config: str
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**63, strict=True)]], Field(min_length=1)]
    arms: Annotated[dict[str, Settings | None], Field(min_length=1)]
    settings: Settings | None = None
    baseline: str | float | bool | None = None
    test: Settings | None = None
    published: dict[str, dict[str, Annotated[float, Field(ge=0, le=100)]]] | None = None


def load_study(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Study:
    """A shipped study by its name, or a YAML file. Overrides are as `{"test.limit": 8}`."""
    text, given = Document(find_file(source, SHIPPED, "study")), flatten(overrides or {})
    tests = {x.removeprefix("test."): given.pop(x) for x in list(given) if x.startswith("test.")}
    with text.at():
        file = validated(_File, text.values)
    if len(set(file.seeds)) < len(file.seeds):
        raise text.error("seeds", "a seed is given twice")
    if len(file.seeds) * len(file.arms) > MAX_CELLS:
        raise text.error("arms", f"arms times seeds is past the limit of {MAX_CELLS:,}")
    arms = _read_arms(text, file, _checked(given))
    with text.at("test."):
        typed(Scope, file.test or {})
    scope = typed(Scope, (file.test or {}) | tests)
    with nullcontext() if tests else text.at("test."):
        for config in arms.values():
            scope.check(config.eval)
    # As it is written, since `0.50` or `no` can be an arm's name.
    baseline = next(iter(arms)) if file.baseline is None else text.nodes["baseline"][1].value
    with text.at():
        return Study(text.path.stem, arms, file.seeds, baseline, scope, file.published or {})


def _read_arms(text: Document, file: _File, given: Settings) -> dict[str, Config]:
    with text.at("config."):
        usual = ConfigFile(file.config)
    with text.at("settings."):
        common = _checked(file.settings)
    arms, idle = dict[str, Config](), []
    for name, entries in file.arms.items():
        with text.at(f"arms.{name}."):
            if not _ARM_NAME.fullmatch(name) or name.lower() in map(str.lower, arms):
                raise InputError(
                    "an arm's name becomes a file's: give up to 60 letters, digits and `.+_-`, "
                    "which differ from another's in more than their case"
                )
            own = dict(entries or {})
            base = ConfigFile(str(own.pop("config"))) if "config" in own else usual
            layers = [base.chosen, common, _checked(own), given]
            arms[name] = config = config_from(base.settings | common | layers[2] | given)
            # Such an arm would repeat another, and pass for proof of no effect.
            refuse_idle(config, layers, 2)
            idle.append(
                {x: y for at in (0, 1, 3) for x, y in idle_settings(config, layers, at).items()}
            )
            first = next(iter(arms))
            for shared in _SHARED:
                if attrgetter(shared)(config) != attrgetter(shared)(arms[first]):
                    raise InputError(f"its {shared} is not that of {first}. Arms must share it.")
    for name in set(idle[0]).intersection(*idle):
        raise InputError(f"{text.path}: in every arm, {idle[0][name]}")
    return arms


def _checked(values: Mapping[str, Any] | None) -> Settings:
    settings = flatten(values or {})
    if "seed" in settings:
        raise refusal("seed", "a study has several seeds: give `seeds`, or choose with --seeds")
    typed(Config, settings)
    return settings


def _check_among(kind: str, wanted: Collection[Any], known: Collection[Any], at: str = "") -> None:
    for name in wanted:
        if name not in known:
            raise refusal(
                at, f"there is no {kind} {name}. Choose from: {', '.join(map(str, known))}"
            )
