"""Reads a study file into its cells: one config for each arm and seed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, get_args

from detectors.config import loading as config_files
from detectors.config.loading import config_from, find_file, flatten, read_settings, typed
from detectors.config.schema import Config, PhysAugForm
from detectors.evaluation.scope import Scope, check_min_score
from detectors.files.yaml_tree import Node, read_tree
from detectors.study.measures import MEASURES
from physaug_cuda.io import InputError

SHIPPED = {x.stem: x for x in sorted(Path(__file__).with_name("shipped").glob("*.yaml"))}
MAX_CELLS = 10_000

_KEYS = ("config", "settings", "seeds", "arms", "baseline", "test", "published")
_ARM_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]{0,59}")
# Scores are compared only on the same images, in the same metric.
_SHARED = ("data", "train.split", "train.holdout", "eval.split", "eval.metric")


class Cell(NamedTuple):
    arm: str
    config: Config

    @property
    def name(self) -> str:
        return f"{self.arm}-seed{self.config.seed}"


@dataclass(frozen=True)
class Study:
    name: str
    arms: dict[str, Config]
    seeds: list[int]
    baseline: str
    scope: Scope
    published: dict[str, dict[str, float]]  # by arm and measure, from 0 to 1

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

    def against(self, baseline: str) -> Study:
        _check_among("arm", [baseline], self.arms)
        return replace(self, baseline=baseline)


def load_study(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Study:
    """A shipped study by its name, or a YAML file. Overrides are as `{"test.limit": 8}`."""
    tree = read_tree(find_file(source, SHIPPED, "study"))
    top, given = tree.entries(), dict(flatten(overrides or {}))
    for key, node in top.items():
        with _at(node):
            _check_among("key", [key], _KEYS)
    for key in ("config", "seeds", "arms"):
        if key not in top or top[key].value() in (None, [], {}):
            raise top.get(key, tree).error(f"a study needs `{key}`")
    if "seed" in given:
        raise InputError("a study has several seeds. Choose among them with --seeds.")

    def section(key: str) -> dict[str, Node]:
        return top[key].entries() if key in top else {}

    tests = {x.removeprefix("test."): given.pop(x) for x in list(given) if x.startswith("test.")}
    scope = typed(Scope, read_settings(section("test"), Scope) | tests)
    seeds = _read_seeds(top["seeds"])
    if len(seeds) * len(section("arms")) > MAX_CELLS:
        raise top["arms"].error(f"arms times seeds is past the limit of {MAX_CELLS:,}")
    arms = _read_arms(section("arms"), top["config"], _settings(section("settings")), given)
    with _at(None if tests else top.get("test")):
        scope.check()
        for config in arms.values():
            check_min_score(scope.min_score, config.eval)
    published = _read_published(section("published"), arms)
    baseline = top["baseline"].text() if "baseline" in top else next(iter(arms))
    with _at(top.get("baseline")):
        _check_among("arm", [baseline], arms)
    return Study(tree.path.stem, arms, seeds, baseline, scope, published)


def _read_seeds(node: Node) -> list[int]:
    seeds = node.value()
    if not isinstance(seeds, list) or not all(type(x) is int and 0 <= x < 2**63 for x in seeds):
        raise node.error("seeds must be a list of whole numbers, as in [0, 1, 2]")
    if len(set(seeds)) < len(seeds):
        raise node.error("a seed is given twice")
    return seeds


def _read_arms(
    nodes: dict[str, Node], base: Node, common: dict[str, Any], given: dict[str, Any]
) -> dict[str, Config]:
    arms: dict[str, Config] = {}
    usual = _read_base(base)
    for name, node in nodes.items():
        if not _ARM_NAME.fullmatch(name) or name.lower() in map(str.lower, arms):
            raise node.error(
                "an arm's name becomes a file's: give up to 60 letters, digits and `.+_-`, "
                "which differ from another's in more than their case"
            )
        entries = node.entries()
        start = _read_base(entries.pop("config")) if "config" in entries else usual
        own = _settings(entries)
        with _at(node, f"{name}: "):
            arms[name] = config_from(start | common | own | given)
            _check_used(own, arms[name])
            first = next(iter(arms))
            for shared in _SHARED:
                if attrgetter(shared)(arms[name]) != attrgetter(shared)(arms[first]):
                    raise InputError(f"its {shared} is not that of {first}. Arms must share it.")
    return arms


def _check_used(own: Collection[str], config: Config) -> None:
    """An arm with an idle setting repeats another, and would pass for proof of no effect."""
    needs = {
        "physaug": ("augmentation: physaug", config.augmentation in get_args(PhysAugForm)),
        "yolo": ("model: yolo", config.model == "yolo"),
        "faster_rcnn": ("model: faster-rcnn", config.model == "faster-rcnn"),
    }
    for name in own:
        needed, is_met = needs.get(name.partition(".")[0], ("", True))
        if not is_met:
            raise InputError(f"{name} does nothing without `{needed}`")


def _read_base(node: Node) -> dict[str, Any]:
    name = node.text()
    with _at(node):
        path = find_file(name, config_files.SHIPPED, "config")
    return read_settings(read_tree(path).entries())


def _settings(entries: dict[str, Node]) -> dict[str, Any]:
    if "seed" in entries:
        raise entries["seed"].error("give the study's `seeds` in place of this")
    return read_settings(entries)


def _read_published(nodes: dict[str, Node], arms: Collection[str]) -> dict[str, dict[str, float]]:
    published: dict[str, dict[str, float]] = {}
    for arm, node in nodes.items():
        with _at(node):
            _check_among("arm", [arm], arms)
        for measure, figure in node.entries().items():
            with _at(figure):
                if not measure.startswith(("domain/", "water/", "corruption/")):
                    _check_among("measure", [measure], MEASURES)
            if type(value := figure.value()) not in (int, float) or not 0 <= value <= 100:
                raise figure.error("a published figure is a number from 0 to 100")
            published.setdefault(arm, {})[measure] = value / 100
    return published


def _check_among(kind: str, wanted: Collection[Any], known: Collection[Any]) -> None:
    for name in wanted:
        if name not in known:
            raise InputError(
                f"there is no {kind} {name}. Choose from: {', '.join(map(str, known))}"
            )


@contextmanager
def _at(node: Node | None, prefix: str = "") -> Iterator[None]:
    """Gives an error the node's file and line."""
    try:
        yield
    except InputError as error:
        raise (node.error(f"{prefix}{error}") if node else error) from None
