"""Checks plain data against a type, and says in one line what is wrong."""

import reprlib
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BeforeValidator, ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic_core import ErrorDetails

from physaug_cuda.io import InputError

Value = TypeVar("Value")

_adapter: Any = cache(TypeAdapter)
_UNION_MEMBERS = ("bool", "int", "float", "str")  # pydantic puts them into an error's place


class SettingError(InputError):
    setting: str  # its dotted name


def refusal(setting: str, message: str) -> SettingError:
    error = SettingError(message)
    error.setting = setting
    return error


def _no_flag(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value  # `flip: true` must not pass for 1


NO_FLAG = BeforeValidator(_no_flag)
NO_OTHER_KEYS = with_config(ConfigDict(extra="forbid"))


def validated(kind: type[Value], data: Any) -> Value:
    try:
        return _adapter(kind).validate_python(data)
    except ValidationError as invalid:
        errors = invalid.errors()
    first, name = errors[0], _name(errors[0])
    if first["type"] == "value_error":
        raise refusal(name, str(first["ctx"]["error"]))
    if first["type"] == "missing":
        raise refusal(name, f"{name} lacks a value" if name else "a value is missing")
    if first["type"] == "unexpected_keyword_argument":
        raise refusal(name, f"there is no setting {name}")
    rules = [x["msg"].partition(" should ")[2] or x["msg"] for x in errors if _name(x) == name]
    wanted = " or ".join(dict.fromkeys(rule.partition(", unable")[0] for rule in rules))
    raise refusal(name, f"{name or 'it'} must {wanted}, not {reprlib.repr(first['input']):.60}")


def _name(error: ErrorDetails) -> str:
    parts = [part for part in error["loc"] if isinstance(part, str)]
    return ".".join(takewhile(lambda x: "[" not in x and x not in _UNION_MEMBERS, parts))


def from_file(kind: type[Value], data: Any, path: Path, key: str, newest: int) -> Value:
    """For what we have stored, with its format's number under `key`."""
    version = data.get(key) if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a {kind.__name__.lower()} of physaug-detect")
    if version > newest:
        raise InputError(f"{path} has format {version}. Upgrade physaug-cuda to read it.")
    try:
        return validated(kind, data)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
