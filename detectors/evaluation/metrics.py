"""Average precision, as COCO and as Pascal VOC define it. Needs no torch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster, mask
from numpy.typing import NDArray

from detectors.data.records import Detections, Sample
from detectors.report.tables import align, percent

METRICS = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "voc07_ap50", "voc_ap50")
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
    rows = [
        coco | voc
        for coco, voc in zip(_coco(images, len(classes)), _voc(images, len(classes)), strict=True)
    ]
    return {**mean_scores(rows), "per_class": dict(zip(classes, rows, strict=True))}


def mean_scores(rows: Sequence[Scores]) -> Scores:
    return {metric: _mean(row[metric] for row in rows) for metric in METRICS}


def metric_table(title: str, rows: Iterable[tuple[str, Scores]]) -> str:
    body = ([name, *(percent(row[metric]) for metric in TITLES)] for name, row in rows)
    return align([[title, *TITLES.values()], *body])


def class_table(scores: Scores) -> str:
    return metric_table("Class", [*scores["per_class"].items(), ("all classes", scores)])


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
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
    ranked: list[list[tuple[float, bool]]] = [[] for _ in range(class_count)]
    wanted = np.zeros(class_count, dtype=np.int64)
    for sample, detections in images:
        np.add.at(wanted, sample.labels[sample.counted], 1)
        for label, score, hit in _voc_matches(sample, detections):
            ranked[label].append((score, hit))
    for matches in ranked:
        matches.sort(key=lambda match: -match[0])
    return [
        _voc_ap([hit for _, hit in matches], count)
        for matches, count in zip(ranked, wanted.tolist(), strict=True)
    ]


def _voc_matches(sample: Sample, detections: Detections) -> Iterable[tuple[int, float, bool]]:
    """The label, score and success of each detection that is not ignored.

    As in the devkit, a detection only ever tries the box of its class that it overlaps most.
    """
    order = np.argsort(-detections.scores, kind="stable")
    boxes, scores, labels = (
        detections.boxes[order],
        detections.scores[order],
        detections.labels[order],
    )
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
    return zip(*(column[counted].tolist() for column in (labels, scores, hit)), strict=True)


def _voc_ap(hits: list[bool], wanted: int) -> Scores:
    if not wanted:
        return {"voc07_ap50": None, "voc_ap50": None}
    ranks = np.flatnonzero(hits) + 1
    precision = np.zeros(wanted)  # at the moment when each further box is found
    precision[: len(ranks)] = np.arange(1, len(ranks) + 1) / ranks
    precision = np.maximum.accumulate(precision[::-1])[::-1]
    # In whole boxes, because a recall of 3/10 falls short of the float 3 * 0.1.
    needed = np.maximum(1, (np.arange(11) * wanted + 9) // 10)
    return {"voc07_ap50": float(precision[needed - 1].mean()), "voc_ap50": float(precision.mean())}
