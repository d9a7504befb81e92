"""Settings as the draw operator takes them. csrc/bindings/recipe.h reads the numbers."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor

from physaug_cuda._backend import operators
from physaug_cuda._backend.native import native
from physaug_cuda._draws.records import Layout, Packed
from physaug_cuda.distributions import Distribution
from physaug_cuda.effects import SCHEMAS


class Recipe:
    def __init__(
        self,
        effects: Mapping[str, Mapping[str, list[Distribution]]],
        particles: int,
        kernel_size: int,
    ) -> None:
        """`effects` has the distributions of each field of each effect that is on."""
        bits = sum(1 << rank for rank, schema in enumerate(SCHEMAS) if schema.name in effects)
        self._rest = (particles, kernel_size, bits)
        self.numbers: list[float] = []
        self._by_channel: list[tuple[str, int]] = []
        for schema in Layout(1, *self._rest).schemas():
            for field in schema.fields:
                distributions = effects[schema.name][field.name]
                self.numbers += [float(field.shared), float(len(distributions))]
                for distribution in distributions:
                    kind, *parameters = distribution.encode()
                    self.numbers += [native.DISTRIBUTIONS[kind], *parameters]
                if field.shape[:1] == ("C",) and len(distributions) > 1:
                    self._by_channel.append((f"{schema.name}'s {field.name}", len(distributions)))
        self._fixed_size = Layout(0, *self._rest).size()
        self._channel_size = Layout(1, *self._rest).size() - self._fixed_size

    def require_channels(self, channels: int) -> None:
        for name, count in self._by_channel:
            if count != channels:
                raise ValueError(
                    f"{name} has a value for each of {count} channels, but the image has "
                    f"{channels}, not counting alpha. Give one value for all, or one for each."
                )

    def expand(self, seeds: Tensor, channels: int, p: float) -> Packed:
        """The draws that these int64 seeds stand for, one image for each."""
        self.require_channels(channels)
        shape = (seeds.shape[0], self._fixed_size + channels * self._channel_size)
        records = seeds.new_empty(shape, dtype=torch.float32)
        operators.call("draw", records, seeds, [p, *self.numbers], channels, *self._rest)
        return Packed(records, seeds, Layout(channels, *self._rest))
