"""Draws as the operators take them: a row of floats for each image, as in csrc/record.h."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from physaug_cuda._backend.native import native
from physaug_cuda._inputs.parameters import send
from physaug_cuda.effects import SCHEMAS
from physaug_cuda.effects.schema import Schema, Values, resolved

Sections = dict[str, Values]  # by the effect's name, for those that a draw has


class Layout(NamedTuple):
    channels: int
    particles: int
    kernel_size: int
    effects: int  # a bit for each that has a section, by its place in the order

    @staticmethod
    def of(sections: Sections) -> Layout:
        sizes, effects = {"P": 0, "n": 1}, 0
        for rank, schema in enumerate(SCHEMAS):
            if schema.name in sections:
                effects |= 1 << rank
                for letter, (name, axis) in schema.sizes.items():
                    sizes[letter] = sections[schema.name][name].shape[axis]
        return Layout(sizes["C"], sizes["P"], sizes["n"], effects)

    def schemas(self) -> list[Schema]:
        return [schema for rank, schema in enumerate(SCHEMAS) if self.effects >> rank & 1]

    def sizes(self) -> dict[str, int]:
        return {"C": self.channels, "P": self.particles, "n": self.kernel_size}

    def places(self) -> dict[str, list[tuple[str, int, int]]]:
        """For each effect, each field's name, offset and length."""
        places: dict[str, list[tuple[str, int, int]]] = {}
        offset = 0
        for schema in self.schemas():
            places[schema.name] = []
            for field in schema.fields:
                length = math.prod(resolved(field.shape, self.sizes()))
                places[schema.name].append((field.name, offset, length))
                offset += length
        return places

    def size(self) -> int:
        return sum(length for fields in self.places().values() for *_, length in fields)


class Packed(NamedTuple):
    records: Tensor
    seeds: Tensor
    layout: Layout

    def kernels(self) -> Tensor:
        size = self.layout.kernel_size
        *_, (_, offset, length) = self.layout.places()["physaug"]
        return self.records[:, offset : offset + length].unflatten(1, (size, size))

    def repeated(self, times: int) -> Packed:
        """Each image's draw `times` in a row."""
        records = self.records.repeat_interleave(times, dim=0)
        return Packed(records, self.seeds.repeat_interleave(times), self.layout)

    def for_view(self, channels: int, device: torch.device) -> Packed:
        """The same draws for another image of the scene. Further channels repeat the first."""
        if channels == self.layout.channels and device == self.records.device:
            return self
        sections = unpack(self)
        for schema in self.layout.schemas():
            values = sections[schema.name]
            for field in schema.fields:
                if "C" in field.shape:
                    axis = 1 + field.shape.index("C")
                    parts = values[field.name].unbind(axis)
                    chosen = [parts[channel % len(parts)] for channel in range(channels)]
                    values[field.name] = torch.stack(chosen, dim=axis)
        return pack(sections, self.seeds, device)


# Both take like scalars together: each torch call costs microseconds, and on a GPU a launch.
def pack(sections: Sections, seeds: Tensor, device: torch.device) -> Packed:
    layout, parts = Layout.of(sections), []
    for schema in layout.schemas():
        values = sections[schema.name]
        for names, shape, dtype in schema.runs:
            part = values[names[0]] if shape else torch.stack([values[x] for x in names], 1)
            part = part.flatten(1) if len(shape) > 1 else part
            parts.append(part if dtype is torch.float32 else part.float())
    records = torch.cat(parts, 1).float()
    return Packed(send(records, device), send(seeds, device).contiguous(), layout)


def unpack(packed: Packed) -> Sections:
    records, _, layout = packed
    sizes, runs, lengths = layout.sizes(), [], []
    sections: Sections = {}
    for schema in layout.schemas():
        sections[schema.name] = {}
        for names, letters, dtype in schema.runs:
            shape = resolved(letters, sizes) if letters else []
            runs.append((sections[schema.name], names, shape, dtype))
            lengths.append(len(names) * math.prod(shape))
    count, parts = records.shape[0], records.split_with_sizes(lengths, 1)
    for (values, names, shape, dtype), part in zip(runs, parts, strict=True):
        part = part if dtype is torch.float32 else part.to(dtype)
        if shape:
            values[names[0]] = part.view(count, *shape) if len(shape) > 1 else part
        else:
            values.update(zip(names, part.unbind(1), strict=True))
    return sections


def _check_against_the_build() -> None:
    layout = Layout(7, 11, 13, (1 << len(SCHEMAS)) - 1)  # no two products of these are equal
    built = native.record_fields(*layout)
    for effect, places in layout.places().items():
        if places != built[effect]:
            raise ImportError(
                f"physaug_cuda's kernels were built for other fields of {effect!r}. Install it "
                f"again. As (name, offset, length), Python has {places}, and C++ {built[effect]}."
            )


_check_against_the_build()
