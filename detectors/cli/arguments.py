"""Makes each subcommand's options from its function's signature and docstring."""

import argparse
import inspect
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import partial
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NoReturn, Union, get_args, get_origin, get_type_hints

from docstring_parser import parse_from_object

from detectors.cli import PROGRAM, datasets, runs
from detectors.config import Config
from detectors.evaluation.scope import Scope
from detectors.files.yaml_files import read_value
from physaug_cuda.io import InputError

Command = Callable[..., Any]

COMMANDS: tuple[Command, ...] = (
    *(datasets.inspect, runs.train, runs.evaluate, runs.predict, runs.explain, runs.export),
    *(datasets.score, datasets.corrupt, datasets.water, datasets.styles, runs.study),
)
_SETTINGS: dict[Command, Any] = {
    runs.train: {"": Config},
    runs.study: {"": Config, "test.": Scope},
}
# For the options that a docstring leaves out.
_SHARED_HELP = {
    "data": "The data set's folder or index file, or `toy` for a generated one.",
    "images": "The folder with the images, where they lie elsewhere than the labels.",
    "run": "The run's folder, or a checkpoint.",
    "checkpoint": "`last` or `best`.",
    "device": "`cpu` or `cuda`. `auto` takes a GPU if there is one.",
    "split": "By default `val`, or `test` if there is none.",
    "workers": "Processes, by default one for each core.",
    "styles": "Eight photos in the order of their types, or one folder that holds them.",
    "weights": "The folder with WCT2's checkpoints.",
    "stored": "Reads the corruptions from `<corruption>/<severity>/` in this folder.",
}


def parse(argv: Sequence[str]) -> tuple[Command, dict[str, Any]]:
    """Only the options that are given are passed on."""
    parser = _Parser(PROGRAM, description="Trains and tests detectors for weather and water.")
    parser.add_argument("--version", action="version", version=version("physaug-cuda"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for function in COMMANDS:
        doc = parse_from_object(function)
        own = commands.add_parser(function.__name__, help=doc.short_description)
        own.set_defaults(command=function)
        own.description, own.allow_abbrev = doc.description, False
        own.argument_default = argparse.SUPPRESS
        if function.__name__ in argv[:1]:
            for source in (function, Scope) if function is runs.evaluate else (function,):
                _add_options(own, source)
            for prefix, kind in _SETTINGS.get(function, {}).items():
                _add_settings(own, kind, prefix)
    arguments = vars(parser.parse_args(argv))
    return arguments.pop("command"), arguments


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _described(source: Any) -> list[tuple[str, Any, Any, str]]:
    """Each argument's name, type, default and help."""
    hints, found = get_type_hints(source), []
    helps = _SHARED_HELP | {x.arg_name: x.description for x in parse_from_object(source).params}
    for name, parameter in inspect.signature(source).parameters.items():
        default, text = parameter.default, helps.get(name) or ""
        if default and isinstance(default, str | int | float | tuple):
            text += f" (default: {list(default) if isinstance(default, tuple) else default})"
        if parameter.kind is not parameter.VAR_KEYWORD:
            found.append((name, hints[name], default, text.replace("%", "%%")))
    return found


def _add_options(parser: argparse.ArgumentParser, source: Any) -> None:
    for name, hint, default, text in _described(source):
        if default is inspect.Parameter.empty:
            parser.add_argument(name, metavar=name.upper(), help=text, **_options_for(hint))
        else:
            parser.add_argument(f"--{name.replace('_', '-')}", help=text, **_options_for(hint))


def _options_for(hint: Any) -> dict[str, Any]:
    origin, inner = get_origin(hint), [x for x in get_args(hint) if x is not NoneType]
    if origin in (Union, UnionType, Annotated):
        return _options_for(inner[0])
    if origin is list:
        return _options_for(inner[0]) | {"nargs": "+", "action": "extend"}
    if origin is Literal:
        return {"choices": inner}
    return {"action": "store_true"} if hint is bool else {"type": hint}


def _add_settings(parser: Any, kind: type, prefix: str) -> None:
    """Every setting of a config or a study is an option too, whose value is YAML."""
    for name, hint, _, text in _described(kind):
        if isinstance(hint, type) and is_dataclass(hint):
            _add_settings(parser, hint, f"{name}.")
            continue
        choices = "|".join(map(str, get_args(hint))) if get_origin(hint) is Literal else "VALUE"
        read = partial(
            _read_setting, get_origin(hint) is not dict and str in (hint, *get_args(hint))
        )
        parser.add_argument(f"--{prefix}{name}", type=read, metavar=choices, help=text)


def _read_setting(is_text: bool, word: str) -> Any:
    """A path such as `007` or `a #1` stays as it is."""
    value = read_value(word)
    return word if is_text and word != "null" and not isinstance(value, list) else value
