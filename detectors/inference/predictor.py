"""Runs a trained detector on images, and gives boxes in their own coordinates."""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from detectors.config import Config, InputConfig
from detectors.data.batches import load_batches
from detectors.data.images import ImageSet, read_from, read_image
from detectors.data.records import Detections, Pixels, Sample, Size
from detectors.inference.scaling import batch_format, rescale_boxes, scaled, scaled_size
from detectors.models.build import restore_detector
from detectors.models.checkpoints import find_checkpoint, read_checkpoint
from detectors.models.detector import Detector
from detectors.models.devices import choose_device
from physaug_cuda import BatchPhysAug
from physaug_cuda.io import InputError, progress

_PIXELS_IN_A_BATCH = {"cpu": 1 << 19, "cuda": 1 << 23}
_TRAINING_BATCHES = 4  # without gradients, this many fit into the memory of one


@dataclass
class Predictor:
    model: Detector
    config: Config
    classes: list[str]
    category_ids: list[int]  # the classes' ids in COCO results
    path: Path  # of the checkpoint
    workers: int | None = None

    @classmethod
    def load(
        cls,
        run: str | Path,
        checkpoint: str = "last",
        device: str = "auto",
        workers: int | None = None,
    ) -> "Predictor":
        """`run` is a run's folder, whose `last` or `best` checkpoint is read, or a checkpoint."""
        path, target = find_checkpoint(run, checkpoint), choose_device(device)
        saved = read_checkpoint(path)
        try:
            model = restore_detector(saved)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        model.to(target, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        return cls(model, saved.config, saved.classes, saved.category_ids, path, workers)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the weights, and with the settings that detections depend on."""
        return weights_digest(self.model, (self.config.input, self.config.eval, self.classes))

    def __call__(self, image: Pixels | str | Path) -> Detections:
        """`image` is a file, or [H, W, 3] uint8 RGB. Labels are indices into `classes`."""
        pixels = as_pixels(image)
        return self._detect([scaled(pixels, self.config.input)], [pixels.shape[:2]])[0]

    def detect_samples(self, samples: Sequence[Sample], title: str = "") -> list[Detections]:
        (found,) = self.detect_sets({title: ImageSet(samples)})
        return found

    def detect_sets(self, sets: Mapping[str, ImageSet]) -> Generator[list[Detections], None, None]:
        """Shows progress for each that has a title.

        One loader serves them all, as starting its processes can take longer than a set.
        """
        plans = {title: self._batches(x.samples) for title, x in sets.items()}
        keys = ([(title, x) for x in batch] for title, plan in plans.items() for batch in plan)
        load = partial(_load, sets, self.config.input)
        with closing(load_batches(load, keys, self.device, self.workers)) as loaded:
            for title, (samples, _, _) in sets.items():
                sizes = ([samples[index].size for index in batch] for batch in plans[title])
                each = chain.from_iterable(self._detect(next(loaded), x) for x in sizes)
                shown = progress(each, title, len(samples)) if title else each
                found = dict(zip(chain(*plans[title]), shown, strict=True))
                yield [found[index] for index in range(len(samples))]

    def prepare(self, images: list[Tensor]) -> Tensor:
        """The model's input, from scaled uint8 images."""
        return self._batcher([image.to(self.device, non_blocking=True) for image in images])

    @cached_property
    def _batcher(self) -> BatchPhysAug:
        return BatchPhysAug(**batch_format(self.model, self.config.input)).eval()

    def _batches(self, samples: Sequence[Sample]) -> list[list[int]]:
        """Of one size each, so that an image's padding does not depend on its neighbours."""
        by_size = defaultdict(list)
        for index, sample in enumerate(samples):
            by_size[scaled_size(sample.size, self.config.input)].append(index)
        batches = []
        for (height, width), indices in by_size.items():
            fitting = _PIXELS_IN_A_BATCH[self.device.type] // (height * width)
            step = max(1, min(fitting, _TRAINING_BATCHES * self.config.train.batch))
            batches += [indices[start : start + step] for start in range(0, len(indices), step)]
        return batches

    @torch.no_grad()
    def _detect(self, images: list[Tensor], originals: list[Size]) -> list[Detections]:
        sizes = [(image.shape[1], image.shape[2]) for image in images]
        found = self.model.detect(self.prepare(images), sizes)
        counts, results = [len(x.scores) for x in found], []
        # Each copy waits for the GPU, so the whole batch goes at once.
        columns = [torch.cat(column).cpu().split(counts) for column in zip(*found, strict=True)]
        for boxes, scores, labels, size, original in zip(*columns, sizes, originals, strict=True):
            boxes = rescale_boxes(boxes.double(), size, original)
            inside = np.minimum(boxes.numpy(), original[::-1] * 2)  # against the rounding
            results.append(Detections(inside, scores.double().numpy(), labels.numpy()))
        return results


def weights_digest(network: nn.Module, settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:32]


def as_pixels(image: Pixels | str | Path) -> Pixels:
    """A copy, which a model may overwrite."""
    pixels = read_image(Path(image)) if isinstance(image, str | Path) else np.array(image)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        found = f"{list(pixels.shape)} {pixels.dtype}"
        raise InputError(f"an image must be [H, W, 3] uint8 RGB, got {found}")
    return pixels


def _load(sets: Mapping[str, ImageSet], config: InputConfig, key: tuple[str, int]) -> Tensor:
    return scaled(read_from(sets, key), config)
