"""Anyone's detector: a function from an image to boxes, scores and labels, and its classes."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from detectors.data.batches import load_batches
from detectors.data.images import ImageSet, read_from
from detectors.data.records import Detections, Pixels
from detectors.inference.predictor import as_pixels
from physaug_cuda.io import InputError, progress


class Model:
    """`detect` takes [H, W, 3] uint8 RGB, and returns `boxes`, `scores` and `labels`.

    They are arrays, tensors or lists, in that order or in a dict. Boxes are x0, y0, x1, y1 in the
    image's pixels, and labels index `classes`. Detections are reused only under a `fingerprint`,
    which must change with all that they depend on.
    """

    def __init__(
        self,
        detect: Callable[[Pixels], Any],
        classes: Sequence[str] | Mapping[int, str],
        *,
        name: str = "",
        fingerprint: str | None = None,
    ) -> None:
        self.name = name or getattr(detect, "__name__", type(detect).__name__)
        by_id = dict(classes.items() if isinstance(classes, Mapping) else enumerate(classes))
        if isinstance(classes, str) or {type(x) for x in by_id} != {int}:
            raise InputError(f"{self.name}'s classes must be a list of names, or a dict by label")
        self.category_ids = sorted(by_id)
        self.classes = [str(by_id[x]) for x in self.category_ids]
        self.detect, self.fingerprint = detect, fingerprint
        # These are for the processes that read its images.
        self.device = torch.device("cpu")
        self.workers: int | None = None

    def __call__(self, image: Pixels | str | Path) -> Detections:
        """`image` is a file, or [H, W, 3] uint8 RGB. Labels are indices into `classes`."""
        with torch.no_grad():
            found = self.detect(as_pixels(image))
        try:
            return self._checked(found)
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{self.name} must return boxes, scores and labels: {cause}") from None

    def _checked(self, found: Any) -> Detections:
        parts = [found[x] for x in Detections._fields] if isinstance(found, Mapping) else found
        boxes, scores, labels = (
            np.array(x.double().numpy(force=True) if torch.is_tensor(x) else x, float)
            for x in parts
        )
        boxes = boxes if boxes.size else boxes.reshape(0, 4)
        if not (boxes.shape[1:] == (4,) and scores.shape == labels.shape == boxes.shape[:1]):
            shapes = ", ".join(str(list(x.shape)) for x in (boxes, scores, labels))
            raise ValueError(f"their shapes are {shapes}, and not [n, 4], [n], [n]")
        if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
            raise ValueError("a box or a score is not finite")
        if len(inverted := boxes[(boxes[:, 2:] < boxes[:, :2]).any(1)]):
            raise ValueError(f"{inverted[0].round(2).tolist()} is no x0, y0, x1, y1")
        if len(unknown := labels[~np.isin(labels, self.category_ids)]):
            raise ValueError(f"label {unknown[0]:g} is none of its {len(self.classes)} classes")
        return Detections(boxes, scores, np.searchsorted(self.category_ids, labels))

    def detect_sets(self, sets: Mapping[str, ImageSet]) -> Generator[list[Detections], None, None]:
        keys = ([(title, at)] for title, x in sets.items() for at in range(len(x.samples)))
        load = partial(read_from, sets)
        with closing(load_batches(load, keys, self.device, self.workers)) as loaded:
            for title, (samples, _, _) in sets.items():
                images = chain.from_iterable(islice(loaded, len(samples)))
                yield list(map(self, progress(images, title, len(samples))))
