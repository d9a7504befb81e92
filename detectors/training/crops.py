"""Random windows of an image, from which small objects are learnt sooner than from the whole."""

import random

from torch import Tensor
from torchvision import ops

from detectors.config import InputConfig

_LEAST_VISIBLE = 0.25  # of a box's area, or of the window's for a box that is larger


def random_crop(
    image: Tensor, boxes: Tensor, config: InputConfig, generator: random.Random
) -> tuple[Tensor, Tensor]:
    """A box that has all but left the window is given no size."""
    assert config.crop
    on_object = generator.random() < config.crop_on_objects and len(boxes) > 0
    x0, y0, x1, y1 = generator.choice(boxes.tolist()) if on_object else (0, 0, 0, 0)
    corner = []
    for whole, wanted, centre in zip(
        image.shape[1:], config.crop, ((y0 + y1) / 2, (x0 + x1) / 2), strict=True
    ):
        # A window that would overhang is pushed back in, so the borders are seen often enough.
        centre = centre if on_object else generator.uniform(0, whole)
        start = round(centre - generator.uniform(0.1, 0.9) * wanted)
        corner.append(max(0, min(start, whole - wanted)))
    (top, left), (height, width) = corner, config.crop
    image = image[:, top : top + height, left : left + width].clone()
    size = image.shape[1], image.shape[2]
    inside = ops.clip_boxes_to_image(boxes - boxes.new_tensor([left, top] * 2), size)
    whole_areas = ops.box_area(boxes).clamp(max=size[0] * size[1])
    return image, inside * (ops.box_area(inside) >= _LEAST_VISIBLE * whole_areas)[:, None]
