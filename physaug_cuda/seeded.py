"""PhysAug from seeds that the caller keeps, for pipelines that have their own way of seeding."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from physaug_cuda import _fused
from physaug_cuda._backend import operators
from physaug_cuda._inputs import dlpack
from physaug_cuda._inputs.containers import draw_count, unwrap
from physaug_cuda._inputs.parameters import send
from physaug_cuda._inputs.rule import refuse_labels
from physaug_cuda.functional import AnyImage
from physaug_cuda.params import Params
from physaug_cuda.sampling import HasSampler, Sampler

Seeds = int | Sequence[int] | Tensor


class SeededPhysAug(HasSampler):
    """Augments images as `PhysAug` does, but takes no random number: a seed decides all of a draw.

    Args:
        preset, p, alpha, **settings: As for `PhysAug`.

    It needs no torchvision, and any number of threads may share it.
    """

    def __init__(
        self, preset: str = "official", *, p: float = 1.0, alpha: bool = True, **settings: Any
    ) -> None:
        self._sampler = Sampler(preset, p, None, settings, alpha=alpha)

    @operators.eager_on_old_torch
    def __call__(self, images: AnyImage, seeds: Seeds, *, clips: bool = False) -> AnyImage:
        """Takes a seed for each image or clip.

        With `clips`, a plain tensor is [..., T, C, H, W], as a `tv_tensors.Video` is.
        """
        if dlpack.is_foreign(images):
            return dlpack.apply(lambda x: self(x, seeds, clips=clips), images, uses_tensors=True)
        refuse_labels([images])
        tensor, rewrap = unwrap(images)
        if clips and tensor.ndim < 4:
            raise ValueError("clips must be a tensor of shape [..., T, C, H, W]")
        given, count = _as_seeds(seeds), draw_count(images, tensor, clips)
        if given.shape[0] != count:
            raise ValueError(f"got {given.shape[0]} seed(s) for {count} image(s) or clip(s)")
        operators.require_kernels(tensor.device)
        colours = self._sampler.colours(tensor.shape[-3])
        packed = self._sampler.expand(send(given, tensor.device), colours)
        return rewrap(_fused.augment(tensor, packed))

    def sample(self, seeds: Seeds, channels: int = 3) -> Params:
        """The draws that these seeds stand for, on their device."""
        return Params.unpack(self._sampler.expand(_as_seeds(seeds), self._colours_of(channels)))

    def salted(self, seed: int) -> int:
        """The seed, made to differ between ranks, loader workers and their epochs."""
        return self._sampler.salted(seed, by_worker=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.extra_repr()})"


def _as_seeds(seeds: Any) -> Tensor:
    if isinstance(seeds, Tensor):
        if seeds.dtype == torch.int64:
            return seeds.reshape(-1).contiguous()
    else:
        each = [seeds] if isinstance(seeds, Integral) else seeds
        if hasattr(each, "__len__") and all(isinstance(seed, Integral) for seed in each):
            signed = [(int(seed) + 2**63) % 2**64 - 2**63 for seed in each]  # the low 64 bits count
            return torch.tensor(signed, dtype=torch.int64, device="cpu")
    raise TypeError(f"seeds must be an integer, a list of them or an int64 tensor, got {seeds!r}")
