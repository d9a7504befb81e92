"""Average precision, as COCO and as Pascal VOC define it. Needs no torch."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster, mask
from numpy.typing import NDArray

from detectors.data.records import Detections, Sample
from detectors.report.tables import align, percent

TITLES = {
    "ap": "AP",
    "ap50": "AP50",
    "ap75": "AP75",
    "ap_small": "AP small",
    "ap_medium": "AP medium",
    "ap_large": "AP large",
    "voc07_ap50": "VOC07 AP50",
    "voc_ap50": "VOC AP50",
}
METRICS = tuple(TITLES)
VOC_IOU = 0.5

Scores = dict[str, Any]
Image = tuple[Sample, Detections]


def score_detections(
    samples: Sequence[Sample], detections: Sequence[Detections], classes: Sequence[str]
) -> Scores:
    """Each of `METRICS` in 0..1, and the same for each class by name under `per_class`.

    A metric is None where there is no ground truth, and a mean leaves it out.
    """
    images = list(zip(samples, detections, strict=True))
    # Equal scores are ranked by image id, as pycocotools does. Without ids the order is kept.
    images.sort(key=lambda image: (isinstance(image[0].image_id, str), image[0].image_id or 0))
    coco, voc = _coco(images, len(classes)), _voc(images, len(classes))
    rows = [x | y for x, y in zip(coco, voc, strict=True)]
    return {**mean_scores(rows), "per_class": dict(zip(classes, rows, strict=True))}


def mean_scores(rows: Sequence[Scores]) -> Scores:
    return {metric: known_mean(row[metric] for row in rows) for metric in METRICS}


def metric_table(title: str, rows: Iterable[tuple[str, Scores]]) -> str:
    body = ([name, *(percent(row[metric]) for metric in TITLES)] for name, row in rows)
    return align([[title, *TITLES.values()], *body])


def class_table(scores: Scores) -> str:
    return metric_table("Class", [*scores["per_class"].items(), ("all classes", scores)])


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None and not math.isnan(value)]
    return fmean(known) if known else None


def _xywh(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dtype=np.float64)


def _coco(images: list[Image], class_count: int) -> list[Scores]:
    truth, found = defaultdict(list), defaultdict(list)
    for image_id, (sample, detections) in enumerate(images, 1):
        # COCO has no difficult boxes, but ignores in just that way one outside every size range.
        areas = np.where(sample.difficult, -1.0, sample.areas)
        for row in _annotations(image_id, sample, area=areas, iscrowd=sample.crowd.astype(int)):
            truth[row["category_id"]].append(row)
        areas = _xywh(detections.boxes)[:, 2:].prod(axis=1)
        for row in _annotations(image_id, detections, area=areas, score=detections.scores):
            found[row["category_id"]].append(row)
    # A class at a time, on its own images: the library's tables have images × classes entries.
    return [_coco_class(truth[label], found[label]) for label in range(class_count)]


def _coco_class(truth: list[dict[str, Any]], found: list[dict[str, Any]]) -> Scores:
    if not truth:
        return dict.fromkeys(METRICS)
    images = [{"id": key} for key in sorted({row["image_id"] for row in truth + found})]
    lists = {"images": images, "categories": [{"id": truth[0]["category_id"]}]}
    for number, row in enumerate(truth + found, 1):  # a match to id 0 would be lost
        row["id"] = number
    indices = (COCO(lists | {"annotations": rows}) for rows in (truth, found))
    evaluation = COCOeval_faster(*indices, "bbox", print_function=lambda _: None)
    evaluation.params.maxDets = [100]
    evaluation.evaluate()
    evaluation.accumulate()
    # [size, IoU from 0.5 in steps of 0.05], and -1 where there is no ground truth.
    every, *by_size = np.asarray(evaluation.eval["precision"])[:, :, 0, :, 0].mean(axis=1).T
    cells = zip(METRICS, (every, every[0], every[5], *by_size), strict=False)
    return {metric: float(ap.mean()) if ap.min() >= 0 else None for metric, ap in cells}


def _annotations(
    image_id: int, objects: Sample | Detections, **columns: NDArray[Any]
) -> list[dict[str, Any]]:
    columns |= {"bbox": _xywh(objects.boxes), "category_id": objects.labels}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True), image_id=image_id) for row in rows]


def _voc(images: list[Image], class_count: int) -> list[Scores]:
    matches = np.vstack([np.empty((0, 3)), *(_voc_matches(*image) for image in images)])
    _, labels, hits = matches[np.argsort(-matches[:, 0], kind="stable")].T.copy()
    wanted = Counter(label for x, _ in images for label in x.labels[x.counted].tolist())
    return [_voc_ap(hits[labels == label], wanted[label]) for label in range(class_count)]


def _voc_matches(sample: Sample, detections: Detections) -> NDArray[np.float64]:
    """[n, 3]: the score, label and success of each detection that is not ignored.

    As in the devkit, a detection only ever tries the box of its class that it overlaps most.
    """
    order = np.argsort(-detections.scores, kind="stable")
    boxes, labels = detections.boxes[order], detections.labels[order]
    hit = np.zeros(len(boxes), dtype=bool)
    counted = ~hit
    if len(boxes) and len(sample.boxes):
        # With a crowd, the overlap is the share of the detection that lies inside.
        overlap = mask.iou(_xywh(boxes), _xywh(sample.boxes), sample.crowd.astype(int).tolist())
        overlap = overlap * (labels[:, None] == sample.labels)
        with_objects = overlap * ~sample.crowd
        best = with_objects.argmax(axis=1)
        close = with_objects.max(axis=1) >= VOC_IOU
        _, first = np.unique(best[close], return_index=True)
        hit[np.flatnonzero(close)[first]] = True
        in_crowd = (overlap * sample.crowd).max(axis=1) >= VOC_IOU
        counted = ~(close & sample.difficult[best]) & (hit | ~in_crowd)
    return np.array([detections.scores[order], labels, hit], float).T[counted]


def _voc_ap(hits: NDArray[np.float64], wanted: int) -> Scores:
    if not wanted:
        return {"voc07_ap50": None, "voc_ap50": None}
    ranks = np.flatnonzero(hits) + 1
    precision = np.zeros(wanted)  # at the moment when each further box is found
    precision[: len(ranks)] = np.arange(1, len(ranks) + 1) / ranks
    precision = np.maximum.accumulate(precision[::-1])[::-1]
    # In whole boxes, because a recall of 3/10 falls short of the float 3 * 0.1.
    needed = np.maximum(1, (np.arange(11) * wanted + 9) // 10)
    return {"voc07_ap50": float(precision[needed - 1].mean()), "voc_ap50": float(precision.mean())}
