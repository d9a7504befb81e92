"""Reads configs from YAML and plain data, with their types checked, and writes them back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from jsonargparse import ArgumentError, ArgumentParser

from detectors.config.checks import check_config
from detectors.config.schema import Config
from detectors.files.yaml_tree import Node, read_tree
from physaug_cuda.io import InputError

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.yaml"))}

Settings = TypeVar("Settings")


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """A shipped config by its name, or a YAML file. Overrides are as `{"train.epochs": 3}`."""
    tree = read_tree(find_file(source, SHIPPED, "config"))
    return config_from(read_settings(tree.entries()) | dict(flatten(overrides or {})))


def find_file(source: str | Path, shipped: Mapping[str, Path], kind: str) -> Path:
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"no {kind} {source}. Give a YAML file, or one of: {', '.join(shipped)}")
    return path


def read_settings(entries: Mapping[str, Node], kind: type = Config) -> dict[str, Any]:
    """The values by their dotted names. One that does not fit `kind` is refused with its line."""
    nodes: dict[str, Node] = {}
    for key, entry in entries.items():
        is_section = entry.is_mapping and "." not in key
        inner = (
            {f"{key}.{x}": y for x, y in entry.entries().items()} if is_section else {key: entry}
        )
        for name, node in inner.items():
            if nodes.setdefault(name, node) is not node:
                raise node.error(f"{name} is given twice")
    settings = {name: node.value() for name, node in nodes.items()}
    for name, node in nodes.items():
        try:
            typed(kind, {name: settings[name]})
        except InputError as error:
            raise node.error(error) from None
    return settings


def config_from(values: Mapping[str, Any]) -> Config:
    config = typed(Config, dict(flatten(values)))
    check_config(config)
    return config


def as_plain(config: Config) -> dict[str, Any]:
    """Dicts, lists, numbers and strings alone."""
    return _plain(asdict(config))


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(as_plain(config), sort_keys=False, allow_unicode=True)


def differences(before: Config, now: Config) -> list[str]:
    """What makes them two runs. The data may move, and a fingerprint says what it holds."""
    old, new = (dict(flatten(as_plain(x))) for x in (before, now))
    fixed = [name for name in new if name != "data" and not name.startswith("machine.")]
    return [f"{x} is {old[x]}, not {new[x]}" for x in fixed if old[x] != new[x]]


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its dotted name. `physaug.settings` is one setting."""
    for key, value in values.items():
        if isinstance(value, Mapping) and not prefix and "." not in str(key):
            yield from flatten(value, f"{key}.")
        else:
            yield f"{prefix}{key}", value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


@cache
def _parser(kind: Any) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind)
    return parser


def typed(kind: Callable[[], Settings], settings: dict[str, Any]) -> Settings:
    """The dataclass `kind`, with these settings in place of its defaults."""
    config: Any = kind()
    defaults = dict(flatten(asdict(config)))
    for name in settings.keys() - defaults.keys():
        hint = "".join(f" Did you mean {x}?" for x in get_close_matches(name, defaults, 1))
        raise InputError(f"there is no setting {name}.{hint}")
    try:
        parsed = _parser(kind).parse_object(_plain(settings), defaults=False)
    except ArgumentError as error:
        raise InputError(" ".join(str(error).split())) from None
    for name in settings:
        section, _, field = name.rpartition(".")
        if parsed[name] is None and defaults[name] is not None:
            raise InputError(f"{name} needs a value")
        setattr(getattr(config, section) if section else config, field, parsed[name])
    return config
