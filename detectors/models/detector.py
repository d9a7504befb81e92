"""What training, testing and explaining ask of a detector."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn

from detectors.data.records import Size
from detectors.models.backbones import TimmBackbone


@dataclass
class Batch:
    images: Tensor  # [N, 3, H, W], normalised, each in the top left corner and padded with zeros
    sizes: list[Size]  # without the padding
    boxes: list[Tensor]  # [n, 4] for each image, as x0, y0, x1, y1 in input pixels
    labels: list[Tensor]  # [n], from 0
    domains: Tensor  # [N], the water type, or 0 for an original
    progress: float  # of the run, 0..1


class Found(NamedTuple):
    """One image's detections in input pixels, best first."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor


class Detector(nn.Module, ABC):
    backbone: TimmBackbone  # which also has the input's mean and std
    class_layers: tuple[str, ...]  # how the names begin of tensors that depend on the classes

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars: `loss` is minimised, and the rest is logged. A NaN there means "no value"."""

    @abstractmethod
    def detect(self, images: Tensor, sizes: list[Size]) -> list[Found]:
        """After NMS, and clipped to `sizes`."""

    @abstractmethod
    def confidence(self, images: Tensor, size: Size, box: Tensor, label: int) -> Tensor:
        """[N]: the log of its score, in each image, for this class at this box. Differentiable."""

    def features(self, images: Tensor) -> dict[int, Tensor]:
        """The backbone's maps by their stride."""
        return dict(zip(self.backbone.strides, self.backbone(images), strict=True))
