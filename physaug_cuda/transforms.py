"""PhysAug as a torchvision transform."""

from __future__ import annotations

from typing import Any

import torch
from torchvision.transforms import v2

from physaug_cuda import _fused
from physaug_cuda._backend import operators
from physaug_cuda._draws.records import Packed
from physaug_cuda._inputs import dlpack
from physaug_cuda._inputs.containers import draw_count, unwrap
from physaug_cuda._inputs.rule import change_images
from physaug_cuda.sampling import DrawsParams, Sampler


class PhysAug(DrawsParams, v2.Transform):
    """Uneven illumination, occluding particles and atmospheric light, drawn anew for each image.

    Args:
        preset: "official" follows the authors' code, and "paper" the paper's text.
        p: The probability that an image is augmented.
        generator: Where the draws come from; by default, torch's global generator.
        alpha: Whether the last of two or four channels is alpha, which passes unchanged.
        **settings: Replace the preset's; see `Settings`.

    Images keep their type, dtype, shape, device and layout. Boxes, masks and labels pass through.
    Floats must lie in 0..1, so normalise afterwards.
    """

    def __init__(
        self,
        preset: str = "official",
        *,
        p: float = 1.0,
        generator: torch.Generator | None = None,
        alpha: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._sampler = Sampler(preset, p, generator, settings, alpha=alpha)

    # Not one of v2's hooks: they are renamed between releases, and share a draw across a batch.
    @operators.eager_on_old_torch
    def forward(self, *inputs: Any) -> Any:
        return change_images(inputs, self._augment_views)

    def _augment_views(self, views: list[Any]) -> list[Any]:
        earlier: list[Packed] = []
        return [self._augment(view, earlier, len(views) > 1) for view in views]

    def _augment(self, image: Any, earlier: list[Packed], shares: bool) -> Any:
        if dlpack.is_foreign(image):
            return dlpack.apply(
                lambda x: self._augment(x, earlier, shares), image, uses_tensors=shares
            )
        tensor, rewrap = unwrap(image)
        count, colours = draw_count(image, tensor), self._sampler.colours(tensor.shape[-3])
        for packed in earlier:
            if packed.seeds.shape[0] == count:
                self._sampler.recipe.require_channels(colours)
                return rewrap(_fused.augment(tensor, packed.for_view(colours, tensor.device)))
        earlier.append(self._sampler.draw(count, colours, tensor.device))
        return rewrap(_fused.augment(tensor, earlier[-1]))
