"""Reads YAML within limits, and gives a mistake its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from detectors.files.reading import MIB, Entry, file_within, read_text
from physaug_cuda.io import InputError

MAX_YAML_BYTES = 1 * MIB
MAX_YAML_DEPTH = 20


class Document:
    """Settings that a person wrote, which have no use for tags or aliases."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodes: dict[str, tuple[int, yaml.Node]] = {}  # by dotted name, each with its line
        with _composed(path, _PlainLoader) as top:
            self.values: dict[str, Any] = self._read(top, "")

    def error(self, name: str, message: object) -> InputError:
        """At the line of this dotted name, or of as much of it as the file has."""
        while name and name not in self.nodes:
            name = name.rpartition(".")[0]
        return InputError(f"{self.path}:{self.nodes[name][0] if name else 1}: {message}")

    @contextmanager
    def at(self, prefix: str = "") -> Iterator[None]:
        """Gives an error the line of its setting, whose name follows `prefix`."""
        try:
            yield
        except InputError as error:
            raise self.error(prefix + getattr(error, "setting", ""), error) from None

    def _read(self, node: yaml.Node, prefix: str) -> Any:
        """Keys stay text, so that `no` or `007` can be a name."""
        if not isinstance(node, yaml.MappingNode):
            try:
                return yaml.constructor.SafeConstructor().construct_document(node)
            except (yaml.YAMLError, ValueError, OverflowError) as error:
                cause = str(error).splitlines()[0]
                raise self.error(prefix, f"cannot read this value: {cause}") from None
        values = {}
        for key, content in node.value:
            name = f"{prefix}{key.value}"
            is_new, self.nodes[name] = name not in self.nodes, (key.start_mark.line + 1, content)
            if not is_new:
                raise self.error(name, f"{name} is given twice")
            values[str(key.value)] = self._read(content, f"{name}.")
        return values


def read_value(text: str) -> Any:
    """An option's."""
    try:
        return yaml.load(text, _PlainLoader)
    except (yaml.YAMLError, ValueError, OverflowError):
        return text  # which is then refused under the option's name


def read_as_text(path: Path) -> dict[str, Entry]:
    """Another tool's file. Every scalar stays text, so a class `no` or `007` keeps its name."""
    with _composed(path, _Loader) as top:
        values = yaml.constructor.BaseConstructor().construct_mapping(top)
    return {
        key.value: Entry(values[key.value], f"{path}:{key.start_mark.line + 1}")
        for key, _ in top.value
    }


@contextmanager
def _composed(path: Path, loader: type[yaml.SafeLoader]) -> Iterator[yaml.MappingNode]:
    """Also explains what PyYAML raises inside the block."""
    try:
        top = yaml.compose(read_text(file_within(path, MAX_YAML_BYTES)), loader)
        if not isinstance(top, yaml.MappingNode):
            raise InputError(f"{path}:1: expected `name: value` entries")
        yield top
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
