"""Samples and detections written out by hand, and small data sets on disk."""

import pickle
from pathlib import Path

import numpy as np
from PIL import Image

from detectors.config import Config, EvalConfig
from detectors.data.records import Dataset, Detections, Sample
from detectors.inference.predictor import Predictor


def make_sample(boxes=(), labels=None, *, difficult=(), crowd=(), **fields):
    """`difficult` and `crowd` list positions in `boxes`."""
    boxes = np.array(boxes, dtype=np.float64).reshape(-1, 4)
    positions = np.arange(len(boxes))
    defaults = {
        "name": "a",
        "path": Path("a.png"),
        "size": (48, 64),
        "areas": (boxes[:, 2:] - boxes[:, :2]).prod(axis=1),
    }
    return Sample(
        boxes=boxes,
        labels=np.array([0] * len(boxes) if labels is None else labels, dtype=np.int64),
        difficult=np.isin(positions, difficult),
        crowd=np.isin(positions, crowd),
        **defaults | fields,
    )


def make_detections(boxes=(), scores=None, labels=None):
    """Best first, unless `scores` says otherwise."""
    return Detections(
        np.array(boxes, dtype=np.float64).reshape(-1, 4),
        np.linspace(0.9, 0.1, len(boxes)) if scores is None else np.array(scores, dtype=float),
        np.array([0] * len(boxes) if labels is None else labels, dtype=np.int64),
    )


def make_pixels(size=(48, 64), seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*size, 3), dtype=np.uint8)


def make_dataset(root, names=("a", "city/b", "c.d")):
    samples = []
    for seed, name in enumerate(names):
        path = root / "images" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(make_pixels(seed=seed)).save(path)
        samples.append(
            make_sample([[2, 2, 20, 20], [30, 10, 60, 45]], [0, 1], name=name, path=path)
        )
    return Dataset("coco", root, ["cat", "dog"], {"val": samples})


class FakePredictor(Predictor):
    """Finds the true boxes, and notes what it was shown.

    `finds` maps a condition's name to the number of each image's boxes that are found under it.
    """

    def __init__(self, run, finds=(), classes=("cat", "dog"), **settings):
        self.config = Config(eval=EvalConfig(metric="voc_ap50"), **settings)
        self.classes, self.finds = list(classes), dict(finds)
        self.path, self.fingerprint = run / "last.pt", "weights"
        self.shown = {}

    def detect_sets(self, sets):
        return (self.detect_samples(x.samples, x.read, label) for label, x in sets.items())

    def detect_samples(self, samples, read, label):
        condition = label.split()[-1]
        read = pickle.loads(pickle.dumps(read))
        self.shown[condition] = {sample.name: read(sample) for sample in samples}
        count = self.finds.get(condition, 2)
        labels = [self.classes.index(name) for name in ("cat", "dog")][:count]
        return [make_detections(s.boxes[:count], [0.9, 0.3][:count], labels) for s in samples]
