"""Makes each subcommand's options from its function's signature and docstring."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin, get_type_hints

import docstring_parser
import jsonargparse

from detectors.config.schema import Config
from detectors.evaluation.scope import Scope
from physaug_cuda.io import InputError

COMMANDS = (
    *("inspect", "train", "evaluate", "predict", "explain", "export"),
    *("score", "corrupt", "water", "styles", "study"),
)
_PROGRAM = "physaug-detect"
_WITH_SETTINGS = ("train", "study")


def parse(argv: Sequence[str]) -> tuple[Callable[..., int], dict[str, Any]]:
    functions = {x: getattr(import_module(f"detectors.cli.{x}"), x) for x in COMMANDS}
    if argv and argv[0] in _WITH_SETTINGS:
        return functions[argv[0]], _parse_with_settings(functions[argv[0]], argv[1:])
    parser = _Parser(_PROGRAM, description="Trains and tests detectors for weather and water.")
    parser.add_argument("--version", action="version", version=version("physaug-cuda"))
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, function in functions.items():
        doc = docstring_parser.parse(function.__doc__)
        subparser = subparsers.add_parser(name, help=doc.short_description, allow_abbrev=False)
        subparser.description = doc.description
        if name not in _WITH_SETTINGS:
            _add_options(subparser, function)
    arguments = vars(parser.parse_args(argv))
    return functions[arguments.pop("command")], arguments


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _add_options(parser: argparse.ArgumentParser, function: Callable[..., int]) -> None:
    """jsonargparse would read a path such as `1e3` as YAML, and want `true` after a flag."""
    hints = get_type_hints(function)
    docs = docstring_parser.parse(function.__doc__ or "").params
    helps: dict[str, Any] = {x.arg_name: x.description for x in docs}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            continue
        options = _options_for(hints[name]) | {"help": helps[name].replace("%", "%%")}
        if parameter.default is parameter.empty:
            parser.add_argument(name, metavar=name.upper(), **options)
            continue
        if parameter.default not in (None, False):
            options["help"] += " (default: %(default)s)"
        parser.add_argument(f"--{name.replace('_', '-')}", default=parameter.default, **options)


def _options_for(hint: Any) -> dict[str, Any]:
    origin, inner = get_origin(hint), [x for x in get_args(hint) if x is not NoneType]
    if origin in (Union, UnionType):
        return _options_for(inner[0])
    if origin is list:
        return _options_for(inner[0]) | {"nargs": "+"}
    if origin is Literal:
        return {"choices": inner, "type": type(inner[0])}
    return {"action": "store_true"} if hint is bool else {"type": hint}


def _parse_with_settings(function: Callable[..., int], argv: Sequence[str]) -> dict[str, Any]:
    """Every setting is an option too. Only those that are given replace the file's."""
    prog = f"{_PROGRAM} {function.__name__}"
    description = docstring_parser.parse(function.__doc__ or "").description
    own = _Parser(prog, description=description, add_help=False, allow_abbrev=False)
    _add_options(own, function)
    rest = jsonargparse.ArgumentParser(
        prog=prog, usage=argparse.SUPPRESS, exit_on_error=False, add_help=False
    )
    rest.add_class_arguments(Config)
    if function.__name__ == "study":
        rest.add_class_arguments(Scope, "test")
    if {"-h", "--help"} & set(argv):
        print(own.format_help(), rest.format_help(), sep="\n")
        raise SystemExit(0)
    # Known to both, so that a setting's value is never taken for a positional argument.
    options = [x for action in rest._actions for x in action.option_strings]
    for option in options:
        own.add_argument(option, dest=option, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
    arguments = vars(own.parse_args(argv))
    words = [f"{x}={arguments.pop(x)}" for x in options if x in arguments]
    try:
        return arguments | {"settings": rest.parse_args(words, defaults=False).as_dict()}
    except jsonargparse.ArgumentError as error:
        own.error(" ".join(str(error).split()))
