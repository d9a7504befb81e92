"""`physaug-detect score`."""

from json import dumps
from pathlib import Path


def score(truth: str, detections: str, json: bool = False) -> None:
    """Scores anyone's COCO results.

    Args:
        truth: A COCO annotation file. Its images need not be there.
        detections: COCO results, as a list or under `annotations`. Where they have a
            `file_name` or a `category`, those count before the ids.
        json: Prints JSON, with scores from 0 to 1, in place of the table.
    """
    from detectors.data.coco_results import read_results, read_truth
    from detectors.evaluation.metrics import score_detections
    from detectors.evaluation.tables import class_table

    dataset = read_truth(Path(truth))
    found = read_results(Path(detections), dataset)
    dataset.tell_problems()
    scores = score_detections(dataset.split("val"), found, dataset.classes)
    print(dumps(scores, indent=2) if json else class_table(scores))
