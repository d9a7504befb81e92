import numpy as np

from benchmarks import training
from benchmarks.evaluation import replay
from detectors import open_dataset
from detectors.config.loading import as_yaml
from detectors.data.records import Detections
from tests.detectors.tiny import DG_YOLO, tiny


def test_every_loop_is_timed_for_every_step(few_images, tmp_path):
    (tmp_path / "c.yaml").write_text(as_yaml(tiny("yolo", None, DG_YOLO | {"train.epochs": 9})))
    watches = training.measure(tmp_path / "c.yaml", few_images, 3)
    assert {"bare loop", "the trainer", "DIM and IRM", "PhysAug on the device"} < watches.keys()
    for watch in watches.values():
        assert [0 < x < y for x, y in zip(watch.outside, watch.steps, strict=True)] == [True] * 3


def test_the_evaluation_benchmark_replays_as_many_images_as_asked(few_images):
    data = open_dataset(few_images)
    found = [Detections(x.boxes[:1], np.ones(1), x.labels[:1]) for x in data.split("val")]
    assert replay(data, found, data.classes, 12).startswith("12 images, 12 detections: ")
