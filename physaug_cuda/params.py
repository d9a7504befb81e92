"""Everything that was drawn for a batch: enough to make each augmented image again."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import torch
from torch import Tensor

from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda._draws import storage
from physaug_cuda._inputs.parameters import as_tensor, parameter, send

# The head of a record, as in csrc/math/record.h. The centre, the waves and the kernel follow.
_FLAGS, _NUMBERS = ("applied", "stretch", "noise"), ("gain", "mix", "airlight", "depth")


class Packed(NamedTuple):
    """Parameters as the operators take them: a row of floats and a seed for each image."""

    records: Tensor
    seeds: Tensor
    channels: int
    particles: int
    kernel_size: int

    @property
    def applied(self) -> Tensor:
        return self.records[:, _FLAGS.index("applied")]

    def kernels(self) -> Tensor:  # torch 2.10 cannot compile it as a property
        size = self.kernel_size
        return self.records[:, -size * size :].unflatten(1, (size, size))

    def frames_of(self, count: int) -> int:
        """How many of `count` images share each draw."""
        drawn = self.records.shape[0]
        return 1 if drawn == count else count // drawn

    def for_view(self, channels: int, device: torch.device) -> Packed:
        """The same draws for another image of the scene. Further channels repeat the waves."""
        if channels == self.channels and device == self.records.device:
            return self
        fields = Params.unpack(self).as_dict()
        chosen = [channel % self.channels for channel in range(channels)]
        for name in ("frequency", "angle", "strength"):
            fields[name] = torch.stack([fields[name][..., channel] for channel in chosen], dim=-1)
        return Params(**fields).pack(device)

    def repeated(self, times: int) -> Packed:
        """Each image's parameters `times` in a row."""
        if times == 1:
            return self
        records = self.records.repeat_interleave(times, dim=0)
        return Packed(records, self.seeds.repeat_interleave(times), *self[2:])


def record_sections(channels: int, particles: int, kernel_size: int) -> list[int]:
    waves = particles * channels
    return [len(_FLAGS), len(_NUMBERS), 2, waves, waves, waves, kernel_size * kernel_size]


@dataclass(init=False, eq=False)
class Params:
    """The draws for N images of C channels with P particles each.

    A field of shape [N] also takes one value for all images. The defaults are the "official"
    preset's. `applied` is the coin for `p`, and `seed` is where the `noise` comes from.
    """

    kernel: Tensor  # [N, n, n]
    frequency: Tensor  # [N, P, C]
    angle: Tensor  # [N, P, C]
    strength: Tensor  # [N, P, C]
    center: Tensor  # [N, 2], as (y, x)
    depth: Tensor
    airlight: Tensor
    gain: Tensor
    mix: Tensor
    stretch: Tensor
    noise: Tensor
    applied: Tensor
    seed: Tensor

    def __init__(
        self,
        kernel: Tensor,
        frequency: Tensor,
        angle: Tensor,
        strength: Tensor,
        center: Tensor,
        depth: Tensor | float,
        airlight: Tensor | float,
        gain: Tensor | float = 1.0,
        mix: Tensor | float = 1.0,
        stretch: Tensor | bool = True,
        noise: Tensor | bool = False,
        applied: Tensor | bool = True,
        seed: Tensor | int = 0,
    ) -> None:
        self.kernel = as_tensor(kernel)
        shape = self.kernel.shape
        if len(shape) != 3 or shape[1] != shape[2] or shape[1] % 2 == 0:
            raise ValueError(f"kernel must have shape [N, n, n] with n odd, got {list(shape)}")
        count, waves = shape[0], as_tensor(frequency).shape
        if len(waves) != 3:
            raise ValueError(f"frequency must have shape [N, P, C], got {list(waves)}")
        check_draw_size(channels=waves[2], particles=waves[1], kernel_size=shape[1])

        device = self.kernel.device

        def field(name: str, value: Any, *rest: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return parameter(name, value, (count, *rest), device, dtype)

        self.frequency = field("frequency", frequency, *waves[1:])
        self.angle = field("angle", angle, *waves[1:])
        self.strength = field("strength", strength, *waves[1:])
        self.center = field("center", center, 2)
        self.depth = field("depth", depth)
        self.airlight = field("airlight", airlight)
        self.gain = field("gain", gain)
        self.mix = field("mix", mix)
        self.stretch = field("stretch", stretch, dtype=torch.bool)
        self.noise = field("noise", noise, dtype=torch.bool)
        self.applied = field("applied", applied, dtype=torch.bool)
        self.seed = field("seed", seed, dtype=torch.int64)

    @property
    def channels(self) -> int:
        return self.frequency.shape[2]

    @property
    def device(self) -> torch.device:
        return self.kernel.device

    def __len__(self) -> int:
        return self.kernel.shape[0]

    def __getitem__(self, index: Any) -> Params:
        """The chosen images' parameters. A single index gives a batch of one."""
        chosen = {name: value[index] for name, value in self.as_dict().items()}
        if chosen["depth"].ndim == 0:
            chosen = {name: value[None] for name, value in chosen.items()}
        return Params(**chosen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Params) and all(
            torch.equal(value, getattr(other, name).to(value.device))
            for name, value in self.as_dict().items()
        )

    def as_dict(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in _FIELDS}

    def to(self, device: torch.device | str | int) -> Params:
        return Params(**{name: value.to(device) for name, value in self.as_dict().items()})

    def save(self, file: storage.File) -> None:
        storage.write(file, self.as_dict())

    @staticmethod
    def load(file: storage.File) -> Params:
        """Reads what `save` wrote, onto the CPU. No code in the file is run."""
        stored = storage.read(file)
        try:
            return Params(**stored)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{file} is damaged: {error}") from error

    def pack(self, device: torch.device) -> Packed:
        # By dtype, since `cat` copies its parts one by one where their dtypes differ.
        flags = torch.stack([getattr(self, name) for name in _FLAGS], dim=1).float()
        numbers = torch.stack([getattr(self, name) for name in _NUMBERS], dim=1)
        tables = [self.frequency, self.angle, self.strength, self.kernel]
        records = torch.cat([flags, numbers, self.center, *(x.flatten(1) for x in tables)], dim=1)
        return Packed(
            send(records.float(), device),
            send(self.seed, device).contiguous(),
            self.channels,
            self.frequency.shape[1],
            self.kernel.shape[1],
        )

    @staticmethod
    def unpack(packed: Packed) -> Params:
        records, seeds, channels, particles, size = packed
        sections = record_sections(channels, particles, size)
        flags, numbers, center, *waves, kernel = records.split_with_sizes(sections, dim=1)
        count = records.shape[0]
        frequency, angle, strength = (table.view(count, particles, channels) for table in waves)
        columns = (*flags.bool().unbind(1), *numbers.unbind(1))
        named = dict(zip(_FLAGS + _NUMBERS, columns, strict=True))
        kernel = kernel.view(count, size, size)
        return Params(kernel, frequency, angle, strength, center, seed=seeds, **named)


_FIELDS = tuple(field.name for field in fields(Params))


if hasattr(torch.serialization, "add_safe_globals"):  # torch.load then opens a checkpoint's Params
    torch.serialization.add_safe_globals([Params])
