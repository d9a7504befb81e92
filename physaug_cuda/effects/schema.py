"""What an effect draws for each image. Records, `Params` and their files all follow from this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

Values = dict[str, Tensor]  # an effect's fields by name, each with the images along its first axis

# Gets float64 [N, C, H, W] colours, the effect's values, the [N] seeds, and the frames in a clip.
Formula = Callable[[Tensor, Values, Tensor, int], Tensor]


class Field(NamedTuple):
    name: str
    # For one image. "C" stands for the channels, "P" for the particles, "n" for the kernel's side.
    shape: tuple[int | str, ...] = ()
    default: float | None = None  # where values are given, and this one is left out
    dtype: torch.dtype = torch.float32
    shared: bool = False  # whether one distribution gives all its entries one value
    within: tuple[float, float] | None = None


class Run(NamedTuple):
    """One field with a shape, or neighbouring scalars of one dtype."""

    names: tuple[str, ...]
    shape: tuple[int | str, ...]
    dtype: torch.dtype


class Schema(NamedTuple):
    name: str
    fields: tuple[Field, ...]  # in the order of the effect's C++ header
    formula: Formula
    runs: tuple[Run, ...]  # the same fields, as they are packed
    sizes: dict[str, tuple[str, int]]  # for each letter of the shapes, its first field and axis

    @staticmethod
    def of(name: str, fields: Iterable[Field], formula: Formula) -> Schema:
        """Every effect starts with the flag that says whether an image gets it."""
        fields = (flag("applied", True), *fields)
        groups = groupby(fields, lambda field: field.name if field.shape else field.dtype)
        alike = [list(group) for _, group in groups]
        runs = tuple(Run(tuple(x.name for x in run), run[0].shape, run[0].dtype) for run in alike)
        sizes = {
            letter: (field.name, axis)
            for field in reversed(fields)
            for axis, letter in enumerate(field.shape, start=1)
            if isinstance(letter, str)
        }
        if "C" not in sizes:  # `Params` that hold only this effect could not tell alpha from a band
            raise TypeError(f"{name} needs a field with a value for each channel")
        return Schema(name, fields, formula, runs, sizes)


def flag(name: str, default: bool) -> Field:
    return Field(name, default=default, dtype=torch.bool)


def resolved(shape: tuple[int | str, ...], sizes: Mapping[str, int]) -> list[int]:
    return [sizes[axis] if isinstance(axis, str) else axis for axis in shape]
