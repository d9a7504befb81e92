"""Turns a draw into a training example: water, scale, flip, augmentation and crop, by its seed."""

import random
from typing import NamedTuple

import torch
from torch import Tensor

from detectors.config import Config
from detectors.data.records import Dataset, Sample
from detectors.inference.scaling import as_tensor, rescale_boxes, resize, scaled_size
from detectors.training.augmentations import Augmentation, make_augmentation
from detectors.training.crops import random_crop
from detectors.training.schedule import Draw
from detectors.water.datasets import in_water

_SMALLEST_SIDE = 0.01  # a warp can push a box out of the image, which leaves it no size


class Example(NamedTuple):
    image: Tensor  # [3, H, W], uint8
    boxes: Tensor
    labels: Tensor
    domain: int  # the water type, or 0


class Examples:
    def __init__(self, config: Config, dataset: Dataset) -> None:
        split, self._input = config.train.split, config.input
        self.samples = dataset.split(split)
        self.augmentation = make_augmentation(config)
        types = [0, *config.water.types] if config.water.train else [0]
        self._waters = [(kind, in_water(dataset, split, config.water, kind)) for kind in types]
        self.recipe = self._waters[-1][1].recipe

    def __call__(self, draw: Draw) -> Example:
        # The geometry has its own generator, so that every arm sees the same scales and flips.
        geometry = random.Random(draw.seed)
        torch.default_generator.manual_seed(draw.seed)

        # Each image goes through the domains in turn, as if all its versions were in the data.
        domain, (samples, read, _) = self._waters[(draw.index + draw.visit) % len(self._waters)]
        sample = samples[draw.index]
        image, (boxes, labels) = as_tensor(read(sample, draw.seed)), trained_boxes(sample)

        augmentation = self.augmentation if draw.augmented else Augmentation()
        if augmentation.before_resize:
            image, boxes = augmentation.before_resize(image, boxes)
        short_side = geometry.randint(*self._input.short_side)
        size = scaled_size(sample.size, self._input, short_side)
        image = resize(image, size)
        boxes = rescale_boxes(boxes, sample.size, size)
        if geometry.random() < self._input.flip:
            image = image.flip(2)
            boxes[:, [0, 2]] = size[1] - boxes[:, [2, 0]]
        if augmentation.after_resize:
            image, boxes = augmentation.after_resize(image, boxes)
        if self._input.crop:  # last, since an augmentation scales with the whole image
            image, boxes = random_crop(image, boxes, self._input, geometry)
        kept = (boxes[:, 2:] - boxes[:, :2] > _SMALLEST_SIDE).all(1)
        return Example(image, boxes[kept], labels[kept], domain)

    def files(self) -> list[Sample]:
        """Every image that training reads, once."""
        return list(dict.fromkeys(x for _, water in self._waters for x in water.samples))

    def box_sizes(self) -> Tensor:
        """[n, 2]: every trained box's width and height, at the scale for testing."""
        scaled = ((x, scaled_size(x.size, self._input)) for x in self.samples)
        boxes = torch.cat([rescale_boxes(trained_boxes(x)[0], x.size, y) for x, y in scaled])
        return boxes[:, 2:] - boxes[:, :2]


def trained_boxes(sample: Sample) -> tuple[Tensor, Tensor]:
    kept = sample.counted
    return torch.from_numpy(sample.boxes[kept]).float(), torch.from_numpy(sample.labels[kept])
