"""Reads a YAML file within limits, in one pass, and keeps the line of every key."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from detectors.files.text import MIB, Entry, file_within, read_text
from physaug_cuda.io import InputError

MAX_YAML_BYTES = 1 * MIB
MAX_YAML_DEPTH = 20


class Node(NamedTuple):
    content: yaml.Node
    path: Path
    line: int  # of its key

    def error(self, message: object) -> InputError:
        return InputError(f"{self.path}:{self.line}: {message}")

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.content, yaml.MappingNode)

    def text(self) -> str:
        """As it is written, as a key would be."""
        if not isinstance(self.content, yaml.ScalarNode) or not self.content.value:
            raise self.error("expected a name here")
        return self.content.value

    def value(self) -> Any:
        try:
            return yaml.constructor.SafeConstructor().construct_document(self.content)
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise self.error(f"cannot read this value: {str(error).splitlines()[0]}") from None

    def entries(self) -> dict[str, Node]:
        """Keys stay text, so that `no` or `007` can be a name. A key with no value has none."""
        if not self.is_mapping and self.value() is not None:
            raise self.error("expected `name: value` entries here")
        found: dict[str, Node] = {}
        for key, content in self.content.value if self.is_mapping else ():
            node = Node(content, self.path, key.start_mark.line + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise node.error("a key must be a name")
            if found.setdefault(key.value, node) is not node:
                raise node.error(f"{key.value} is given twice")
        return found


def read_tree(path: Path) -> Node:
    """Settings that a person wrote, which have no use for tags or aliases."""
    return Node(_compose(path, _PlainLoader), path, 1)


def read_as_text(path: Path) -> dict[str, Entry]:
    """Another tool's file. Every scalar stays text, so a class `no` or `007` keeps its name."""
    top = _compose(path, _Loader)
    with _explained(path):
        values = yaml.constructor.BaseConstructor().construct_mapping(top)
    return {
        key.value: Entry(values[key.value], f"{path}:{key.start_mark.line + 1}")
        for key, _ in top.value
    }


def _compose(path: Path, loader: type[_Loader]) -> yaml.MappingNode:
    with _explained(path):
        top = yaml.compose(read_text(file_within(path, MAX_YAML_BYTES)), loader)
    if not isinstance(top, yaml.MappingNode):
        raise InputError(f"{path}:1: expected `name: value` entries")
    return top


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line}: cannot read this YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} holds control characters, which YAML does not allow") from None


class _Loader(yaml.SafeLoader):
    tags = frozenset(yaml.SafeLoader.yaml_constructors)
    takes_aliases = True
    depth = 0

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
        except (OverflowError, ValueError):  # PyYAML lets these through
            problem = "an impossible escape or YAML version"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark()) from None

    def get_event(self) -> Any:
        event = super().get_event()
        self.depth += isinstance(event, yaml.CollectionStartEvent)
        self.depth -= isinstance(event, yaml.CollectionEndEvent)
        tag = getattr(event, "tag", None)
        if self.depth > MAX_YAML_DEPTH:
            problem = f"it nests deeper than the limit of {MAX_YAML_DEPTH}"
        elif tag and tag not in self.tags:
            problem = f"the tag {tag} is refused"
        elif isinstance(event, yaml.AliasEvent) and not self.takes_aliases:
            problem = "write this alias out"
        else:
            return event
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _PlainLoader(_Loader):
    tags = frozenset()
    takes_aliases = False  # a few of them can stand for billions of values
