"""PhysAug inside the training loop: from the loader's images to the model's input in one pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from physaug_cuda import _fused
from physaug_cuda._backend import operators
from physaug_cuda._backend.dtypes import FLOATS, full_scale
from physaug_cuda._backend.limits import check_image_size
from physaug_cuda._backend.threads import cast, on_helper_thread
from physaug_cuda._backend.tracing import needs_grad
from physaug_cuda._inputs.containers import frames_per_draw, unwrap
from physaug_cuda._inputs.rule import refuse_labels, require_alike
from physaug_cuda.params import Params
from physaug_cuda.sampling import DrawsParams, Sampler

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
_OPTIONS = ("mean", "std", "dtype", "size_divisible", "channels_last")


class BatchPhysAug(DrawsParams, nn.Module):
    """Augments, normalises, casts and pads a batch, or a list of images of different sizes.

    Args:
        preset, p, generator, alpha, **settings: As for `PhysAug`.
        mean, std: On the 0..1 scale, for all channels or for each. 0 and 1 leave images in 0..1.
        dtype: The output's floating dtype.
        size_divisible: The output's height and width are padded up to multiples of this.
        channels_last: Gives the output that memory format.

    It runs on the images' device. Each image lies in the top left corner, and the padding is zero
    after normalisation, as in torchvision's detectors. In `eval()` mode nothing is augmented.
    """

    mean: list[float]
    std: list[float]
    dtype: torch.dtype
    size_divisible: int
    channels_last: bool

    def __init__(
        self,
        preset: str = "official",
        *,
        mean: float | Sequence[float] = IMAGENET_MEAN,
        std: float | Sequence[float] = IMAGENET_STD,
        dtype: torch.dtype = torch.float32,
        size_divisible: int = 1,
        channels_last: bool = False,
        p: float = 1.0,
        generator: torch.Generator | None = None,
        alpha: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__()
        if dtype not in FLOATS:
            raise ValueError(f"dtype must be float16, bfloat16, float32 or float64, got {dtype}")
        if not isinstance(size_divisible, Integral) or size_divisible < 1:
            raise ValueError(f"size_divisible must be a positive integer, got {size_divisible!r}")
        self.mean, self.std = _normalisation(mean, std)
        self.dtype, self.channels_last = dtype, channels_last
        self.size_divisible = int(size_divisible)
        self._sampler = Sampler(preset, p, generator, settings, _OPTIONS, alpha)

    @operators.eager_on_old_torch
    def forward(self, images: Tensor | Sequence[Any], params: Params | None = None) -> Tensor:
        """Returns [N, C, H, W]. Given `params` replace the draw, in either mode."""
        sources, count = _sources(images)
        channels, device = sources[0].shape[-3], sources[0].device
        colours = self._sampler.colours(channels)
        packed, frames = None, frames_per_draw(images, sources[0])
        if params is not None:
            packed = _fused.pack_for(params, count, channels, device, frames)
        elif self.training:
            packed = self._sampler.draw(count // frames, colours, device)
        if needs_grad(*sources, None if packed is None else packed.records):
            raise RuntimeError("BatchPhysAug has no gradient. Detach its input, or use physaug().")

        # The kernels cast from uint8 to anything but float64; other pairs go by way of float32.
        dtype, given = self.dtype, sources[0].dtype
        if given != dtype and (given != torch.uint8 or dtype == torch.float64):
            dtype = torch.float32
            if given not in (torch.uint8, dtype):
                sources = _as_floats(sources)

        step = self.size_divisible
        height = -(-max([source.shape[-2] for source in sources]) // step) * step
        width = -(-max([source.shape[-1] for source in sources]) // step) * step
        check_image_size(channels, height, width)
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        shape = (count, channels, height, width)
        out = torch.empty(shape, dtype=dtype, device=device, memory_format=layout)
        mean, std = self.mean, self.std
        if 1 < len(mean) == colours < channels:  # alpha then stays on the 0..1 scale
            mean, std = [*mean, 0.0], [*std, 1.0]
        return cast(_fused.run(out, sources, packed, mean, std), self.dtype)

    def extra_repr(self) -> str:
        return ", ".join([super().extra_repr(), *(f"{n}={getattr(self, n)}" for n in _OPTIONS)])


def _normalisation(mean: Any, std: Any) -> tuple[list[float], list[float]]:
    means, stds = (torch.as_tensor(x, dtype=torch.float64, device="cpu") for x in (mean, std))
    if means.numel() != stds.numel() and 1 not in (means.numel(), stds.numel()):
        raise ValueError(f"mean has {means.numel()} values, but std has {stds.numel()}")
    means, stds = torch.broadcast_tensors(means.flatten(), stds.flatten())
    if not (means.numel() and (means.abs() <= 1).all() and ((stds > 0) & (stds < math.inf)).all()):
        raise ValueError(
            "mean and std must be on the 0..1 scale, with std positive, got "
            f"{mean} and {std}. Divide values for 0..255 images by 255."
        )
    return means.tolist(), stds.tolist()


def _as_floats(images: list[Tensor]) -> list[Tensor]:
    scale = full_scale(images[0].dtype)
    return on_helper_thread(lambda: [image.float() / scale for image in images], images[0])


def _sources(images: Tensor | Sequence[Any]) -> tuple[list[Tensor], int]:
    """What the operator takes (one batch or several images), and the number of images."""
    if isinstance(images, Tensor) and images.ndim == 4:
        refuse_labels([images])
        return [unwrap(images)[0]], images.shape[0]
    if not isinstance(images, list | tuple) or not images:
        found = list(images.shape) if isinstance(images, Tensor) else type(images).__name__
        raise ValueError(
            f"BatchPhysAug takes an [N, C, H, W] tensor or a list of images that is not empty, "
            f"got {found}"
        )
    refuse_labels(images)
    sources = [unwrap(image)[0] for image in images]
    first = _kind(sources[0])
    for index, source in enumerate(sources):
        if source.ndim != 3:
            raise ValueError(f"image {index} must have shape [C, H, W], got {list(source.shape)}")
        if _kind(source) != first:
            raise ValueError(
                "the images of a list must have the same channels, dtype and device, but image 0 "
                f"has {first} and image {index} has {_kind(source)}"
            )
    if any(isinstance(image, Image.Image) for image in images):  # a palette was read as RGB
        require_alike({(index,): image for index, image in enumerate(images)})
    return sources, len(sources)


def _kind(image: Tensor) -> tuple[int, torch.dtype, torch.device]:
    return image.shape[0], image.dtype, image.device
