"""Draws parameters: one seed for each image from torch's generator, expanded by one operator."""

from __future__ import annotations

import copy
import multiprocessing.context
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

import torch
from torch import Tensor, distributed

from physaug_cuda._backend import operators
from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda._draws.records import Packed
from physaug_cuda._inputs.parameters import send
from physaug_cuda._inputs.tensors import colour_count
from physaug_cuda.params import Params
from physaug_cuda.probability import Probability
from physaug_cuda.settings import NAMES, Settings

_SEEDS = 1 << 62
_FIXED_ARGUMENTS = ("preset", "generator", "alpha")

_Seeds = TypeVar("_Seeds", Tensor, int)


class Sampler:
    def __init__(
        self,
        preset: str,
        p: float,
        generator: torch.Generator | None,
        overrides: Mapping[str, Any],
        other_arguments: Sequence[str] = (),
        alpha: bool = True,
    ) -> None:
        if not isinstance(alpha, bool):
            raise TypeError(f"alpha must be True or False, got {alpha!r}. For a blend, set mix.")
        if generator is not None and not isinstance(generator, torch.Generator):
            raise TypeError(f"generator must be a torch.Generator or None, got {generator!r}")
        self.preset, self.generator, self.alpha = preset, generator, alpha
        self.overrides = copy.deepcopy(dict(overrides))
        self.settings = Settings.of(preset, self.overrides, [*_FIXED_ARGUMENTS, *other_arguments])
        self._parent_rank: int | None = None
        self.p = Probability(p)
        self.recipe = self.settings.recipe()

    def colours(self, channels: int) -> int:
        """How many of an image's channels are augmented."""
        return colour_count(channels, self.alpha)

    def draw(self, count: int, channels: int, device: torch.device) -> Packed:
        operators.require_kernels(device)
        return self.expand(self._seeds(count, device), channels)

    def expand(self, seeds: Tensor, channels: int) -> Packed:
        return self.recipe.expand(seeds, channels, self.p.get())

    def _seeds(self, count: int, device: torch.device) -> Tensor:
        if self.generator is None:  # torch seeds this one anew in each worker
            return self.salted(torch.randint(_SEEDS, (count,), device=device), by_worker=False)
        home = self.generator.device
        if device.type == "cuda" != home.type and torch.cuda.is_current_stream_capturing():
            raise RuntimeError(
                "A CUDA graph would replay one draw of a CPU generator for ever. "
                "Use generator=None, or a CUDA generator that is registered with the graph."
            )
        seeds = torch.randint(_SEEDS, (count,), generator=self.generator, device=home)
        return self.salted(send(seeds, device), by_worker=True)

    def salted(self, seeds: _Seeds, *, by_worker: bool) -> _Seeds:
        """Ranks are often seeded alike, and loader workers get equal copies of a generator."""
        salt = self._rank() * 0x9E3779B97F4A7C15
        if by_worker and (worker := torch.utils.data.get_worker_info()) is not None:
            salt += (worker.seed + 1) * 0xD1B54A32D192ED03
        return seeds ^ salt % _SEEDS if salt else seeds

    def _rank(self) -> int:
        if distributed.is_available() and distributed.is_initialized():
            return distributed.get_rank()
        if self._parent_rank is not None:
            return self._parent_rank
        rank = os.environ.get("RANK", "")
        return int(rank) if rank.isdecimal() else 0

    def __getstate__(self) -> dict[str, Any]:
        """Plain arguments, so that a stored transform does not depend on this class's fields."""
        # A spawned loader worker is in no process group, so it is told its parent's rank.
        spawning = multiprocessing.context.get_spawning_popen() is not None
        generator = None if self.generator is None else _StoredGenerator.of(self.generator)
        return {
            "arguments": (self.preset, self.p.get(), generator, self.overrides),
            "alpha": self.alpha,
            "parent_p": self.p if spawning else None,
            "parent_rank": (self._rank() or None) if spawning else None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        preset, p, generator, overrides = state["arguments"]
        Sampler.__init__(self, preset, p, generator, overrides, alpha=state.get("alpha", True))
        self.p = state.get("parent_p") or self.p
        self._parent_rank = state["parent_rank"]


class _StoredGenerator:
    """Pickles as a generator, which torch's own cannot do on every version and start method.

    There is one for each generator, so that transforms that share a generator still do once
    copied. With a copy each, they would all make the same draws.
    """

    _alive: ClassVar[WeakValueDictionary[int, _StoredGenerator]] = WeakValueDictionary()

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator

    @classmethod
    def of(cls, generator: torch.Generator) -> _StoredGenerator:
        return cls._alive.setdefault(id(generator), cls(generator))

    def __reduce__(self) -> tuple[Any, ...]:
        generator = self._generator
        return _restore_generator, (str(generator.device), generator.get_state().tolist())


def _restore_generator(device: str, state: list[int]) -> torch.Generator:
    generator = torch.Generator(device)
    generator.set_state(torch.tensor(state, dtype=torch.uint8, device="cpu"))
    return generator


class HasSampler:
    """What all the classes that draw share."""

    _sampler: Sampler

    def __setattr__(self, name: str, value: Any) -> None:
        if name in NAMES or name in _FIXED_ARGUMENTS:  # a module would store it, to no effect
            raise AttributeError(f"{name} cannot be changed. Make a new transform with it.")
        super().__setattr__(name, value)

    @property
    def settings(self) -> Settings:
        return self._sampler.settings

    @property
    def p(self) -> float:
        """The probability that an image is augmented. A new one reaches a loader's workers too."""
        return self._sampler.p.get()

    @p.setter
    def p(self, p: float) -> None:
        self._sampler.p.set(p)

    def _colours_of(self, channels: int) -> int:
        if channels < 1:
            raise ValueError(f"cannot draw for images of {channels} channels")
        check_draw_size(channels=channels)
        return self._sampler.colours(channels)

    def extra_repr(self) -> str:
        sampler = self._sampler
        given = sampler.overrides if sampler.alpha else {"alpha": False, **sampler.overrides}
        others = (f", {name}={value!r}" for name, value in given.items())
        return f"{sampler.preset!r}, p={self.p}{''.join(others)}"


class DrawsParams(HasSampler):
    """Those that take their seeds from a generator."""

    def sample(self, n: int, channels: int = 3, device: torch.device | str = "cpu") -> Params:
        """Draws for `n` images, as a call on them would: not for their alpha."""
        if n < 0:
            raise ValueError(f"cannot draw for {n} images")
        packed = self._sampler.draw(n, self._colours_of(channels), torch.device(device))
        return Params.unpack(packed)
