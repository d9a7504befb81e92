"""Walks the containers of a sample, and rebuilds them around new values."""

from __future__ import annotations

import copy
import dataclasses
from collections import UserDict, deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

Path = tuple[Any, ...]  # the indices, keys and field names that lead to a part of the sample

SEQUENCES = (tuple, list, deque)
_PLAIN = (*SEQUENCES, dict)
_ARRAYS = (Tensor, np.ndarray, Image.Image)
_SCALARS = (int, float, str, bytes, type(None))


def is_array(value: Any) -> bool:
    """A tensor, a PIL image, or an array of any library."""
    return isinstance(value, _ARRAYS) or hasattr(value, "__dlpack__")


def children(node: Any) -> dict[Any, Any]:
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return dict(zip(node._fields, node, strict=True))
    if isinstance(node, SEQUENCES):
        return dict(enumerate(node))
    if isinstance(node, Mapping):
        return dict(node.items())
    if dataclasses.is_dataclass(type(node)):
        return {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}
    # An unknown object may refer to a whole data set, so only one that holds an array is opened.
    fields = getattr(node, "__dict__", {})
    if not any(map(is_array, fields.values())):
        return {}
    return {name: x for name, x in fields.items() if is_array(x) or isinstance(x, _PLAIN)}


def arrays_in(node: Any, path: Path = (), outer: tuple[Any, ...] = ()) -> dict[Path, Any]:
    found = {}
    for key, child in children(node).items():
        if isinstance(child, _SCALARS):
            continue
        if is_array(child):
            found[(*path, key)] = child
        elif isinstance(child, _PLAIN):
            found.update(arrays_in(child, (*path, key), outer))
        elif not any(child is each for each in outer):  # objects may refer to each other
            found.update(arrays_in(child, (*path, key), (*outer, child)))
    return found


def by_first_step(paths: Iterable[Path]) -> dict[Any, list[Path]]:
    tails: dict[Any, list[Path]] = {}
    for path in paths:
        tails.setdefault(path[0], []).append(path[1:])
    return tails


def replaced(node: Any, values: Mapping[Path, Any]) -> Any:
    """A copy of the containers on these paths, which shares all else with `node`."""
    if () in values:
        return values[()]
    old = children(node)
    new = {
        key: replaced(old[key], {tail: values[(key, *tail)] for tail in tails})
        for key, tails in by_first_step(values).items()
    }

    kind: Any = type(node)
    if isinstance(node, SEQUENCES):
        items = {**old, **new}.values()
        return kind(*items) if hasattr(node, "_fields") else kind(items)
    if kind is dict or (isinstance(node, Mapping) and not isinstance(node, dict | UserDict)):
        return kind({**old, **new})
    twin = copy.copy(node)
    for key, value in new.items():
        if isinstance(twin, dict | UserDict):
            twin[key] = value
        else:
            object.__setattr__(twin, key, value)  # it may be frozen
    return twin
