"""How far apart the water types look."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from detectors.config import BackboneConfig, InputConfig, WaterConfig
from detectors.data.records import Dataset
from detectors.data.splits import scattered
from detectors.inference.pipeline import as_tensor, resize, scaled_size
from detectors.models.backbones import TimmBackbone
from detectors.models.devices import choose_device
from detectors.water.readers import in_water
from detectors.water.types import TYPES
from physaug_cuda.io import InputError, progress

_STRIDES = (4, 8, 16)
_INPUT = InputConfig(short_side=(256, 256), long_side=512)


def gram(features: Tensor) -> Tensor:
    """[N, C, H, W] to [N, C, C]: the mean product of each two channels."""
    flat = features.flatten(2)
    return flat @ flat.mT / flat.shape[2]


def style_distances(layers: Sequence[Tensor]) -> NDArray[np.float64]:
    """Gatys's style loss between each two of n styles, from each layer's [n, C, C] matrices."""
    losses = [(grams[:, None] - grams).double().square().mean((2, 3)) / 4 for grams in layers]
    return torch.stack(losses).mean(0).cpu().numpy()


@torch.no_grad()
def measure_distances(
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    backbone: BackboneConfig,
    images: int,
    device: str,
) -> list[list[float]]:
    """[9, 9], by type, with the originals as 0. A type's Gram matrices are its images' mean."""
    if images < 1:
        raise InputError(f"a style needs at least 1 image, but got {images}")
    waters = [in_water(dataset, split, water, k) for k in (0, *TYPES)]
    rows = list(zip(*(scattered(each.samples, images) for each in waters), strict=True))
    device = str(choose_device(device))
    network = TimmBackbone(backbone, _STRIDES, load=True).to(device).eval()
    layers = [torch.zeros(len(waters), c, c, device=device) for c in network.channels]
    for row in progress(rows, "Measuring styles"):
        size = scaled_size(row[0].size, _INPUT)  # a stored copy may have a size of its own
        versions = (as_tensor(each.read(x)) for each, x in zip(waters, row, strict=True))
        batch = torch.stack([resize(image, size) for image in versions]).to(device)
        maps = network(F.normalize(batch / 255, network.mean, network.std))
        for mean, features in zip(layers, maps, strict=True):
            mean += gram(features) / len(rows)
    return style_distances(layers).tolist()
