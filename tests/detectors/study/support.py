"""Study files and results, written out by hand."""

import json

from detectors.study.plan import load_study
from detectors.study.results import Data, Result, write_result
from tests.detectors.tiny import DG_YOLO, TINY

# Only what makes a model small: whatever an arm varies stays as it is.
SHRUNK = {
    x: y for x, y in TINY.items() if x not in DG_YOLO and not x.startswith(("yolo", "anchor"))
} | {
    "weights": None,
    "train.max_steps": 1,
    "train.batch": 2,
    "train.accumulate": 1,
    "eval.max_detections": 10,
    "machine.workers": 0,
}


def write_study(folder, **keys):
    usual = {"config": "quick-faster-rcnn", "seeds": [0], "arms": {"plain": None}}
    (folder / "s.yaml").write_text(json.dumps(usual | keys))
    return str(folder / "s.yaml")


def write_results(file, out, scores, **data):
    """`scores` has each cell's conditions and means, under its name."""
    study = load_study(file)
    for cell in study.cells():
        if own := scores.get(cell.name):
            result = Result(
                config=cell.config,
                test=study.scope,
                data=Data("val", 5, **data),
                summary={x: y for x, y in own.items() if "/" not in x},
                conditions={x: y for x, y in own.items() if "/" in x or x == "clean"},
                seconds={},
                resumed=False,
                device="",
                versions={},
            )
            write_result(cell.result(out), result)
