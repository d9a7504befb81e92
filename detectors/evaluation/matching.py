"""Decides which detections found a box, by COCO's rules and by Pascal VOC's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import mask
from numpy.typing import NDArray

from detectors.data.records import Detections, Sample

IOUS = np.linspace(0.5, 0.95, 10)
AREAS = np.array([[0, 1e10], [0, 32**2], [32**2, 96**2], [96**2, 1e10]])  # all, small to large
VOC = len(AREAS) * len(IOUS)  # the rule after COCO's, which go by area and then by IoU
HIT, FALSE_ALARM, IGNORED = 1, 0, -1

_VOC_IOU = 0.5
_MOST_DETECTIONS = 100  # COCO counts no more of a class in an image


class Matches(NamedTuple):
    """A set's detections, surest first, and its boxes. Images are positions among its samples."""

    images: NDArray[np.int32]
    labels: NDArray[np.int32]
    scores: NDArray[np.float64]
    outcomes: NDArray[np.int8]  # [n, rules]
    box_images: NDArray[np.int32]
    box_labels: NDArray[np.int32]
    wanted: NDArray[np.bool_]  # [boxes, rules]: whether it has to be found


def match(samples: Sequence[Sample], detections: Sequence[Detections]) -> Matches:
    counts = [len(found.scores) for found in detections]
    images = np.repeat(np.arange(len(samples), dtype=np.int32), counts)
    scores = np.concatenate([[], *(found.scores for found in detections)])
    # Equal scores are ranked by image id, as pycocotools does. Without ids the order is kept.
    ids = [(isinstance(x.image_id, str), x.image_id or 0) for x in samples]
    ranks = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
    order = np.lexsort((ranks[images], -scores))
    outcomes = np.empty((len(scores), VOC + 1), np.int8)
    places = np.split(np.argsort(order), np.cumsum(counts))
    for sample, found, own in zip(samples, detections, places, strict=False):
        outcomes[own] = match_image(sample, found)[0]
    return Matches(
        images[order],
        _labels(detections)[order],
        scores[order],
        outcomes,
        np.repeat(np.arange(len(samples), dtype=np.int32), [len(x.boxes) for x in samples]),
        _labels(samples),
        np.vstack([np.empty((0, VOC + 1), bool), *map(_wanted, samples)]),
    )


def _labels(images: Sequence[Sample | Detections]) -> NDArray[np.int32]:
    return np.concatenate([[], *(x.labels for x in images)], dtype=np.int32, casting="unsafe")


def _in_ranges(areas: NDArray[np.float64]) -> NDArray[np.bool_]:
    """[n, COCO's rules]"""
    return ((areas[:, None] >= AREAS[:, 0]) & (areas[:, None] <= AREAS[:, 1])).repeat(len(IOUS), 1)


def _wanted(sample: Sample) -> NDArray[np.bool_]:
    return np.column_stack([_in_ranges(sample.areas) & sample.counted[:, None], sample.counted])


def match_image(sample: Sample, found: Detections) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """Each detection's outcome under each rule, and the boxes that COCO's first rule finds."""
    order = np.argsort(-found.scores, kind="stable")
    boxes, labels = _xywh(found.boxes[order]), found.labels[order]
    overlap = np.zeros((len(boxes), len(sample.boxes)))
    if overlap.size:  # with a crowd, the overlap is the share of the detection that lies inside
        overlap += mask.iou(boxes, _xywh(sample.boxes), sample.crowd.astype(int).tolist())
        overlap *= labels[:, None] == sample.labels
    outcomes = np.empty((len(boxes), VOC + 1), np.int8)
    outcomes[order, :VOC], taken = _by_coco(sample, overlap, labels, boxes[:, 2] * boxes[:, 3])
    outcomes[order, VOC] = _by_voc(sample, overlap)
    return outcomes, taken


def _xywh(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dtype=np.float64)


def _by_coco(sample: Sample, overlap: Any, labels: Any, areas: Any) -> tuple[Any, Any]:
    """In turn, each detection takes the free box that it overlaps most, a wanted one if it can."""
    outcomes = np.where(_in_ranges(areas), FALSE_ALARM, IGNORED)
    by_label = np.argsort(labels, kind="stable")
    in_class = np.arange(len(labels)) - np.searchsorted(labels[by_label], labels[by_label])
    late = by_label[in_class >= _MOST_DETECTIONS]
    outcomes[late], is_close = IGNORED, (overlap >= IOUS[0]).any(1)
    is_close[late] = False

    wanted, least = _wanted(sample)[:, :VOC], np.tile(IOUS, len(AREAS))
    taken, rules = np.zeros_like(wanted), np.arange(VOC)
    for index in np.flatnonzero(is_close):
        near = np.flatnonzero(overlap[index] >= IOUS[0])[::-1]  # of equals, the last is taken
        own = overlap[index, near, None]
        merit = (own + wanted[near]) * ((own >= least) & ~taken[near])
        best, is_match = near[merit.argmax(0)], merit.any(0)
        outcomes[index, is_match] = np.where(wanted[best, rules], HIT, IGNORED)[is_match]
        taken[best, rules] |= is_match & ~sample.crowd[best]
    return outcomes, taken[:, 0]


def _by_voc(sample: Sample, overlap: Any) -> Any:
    """As in the devkit, a detection only ever tries the box that it overlaps most."""
    outcomes = np.full(len(overlap), FALSE_ALARM)
    if overlap.size:
        with_objects = overlap * ~sample.crowd
        best, close = with_objects.argmax(1), with_objects.max(1) >= _VOC_IOU
        outcomes[(overlap * sample.crowd).max(1) >= _VOC_IOU] = IGNORED
        outcomes[np.flatnonzero(close)[np.unique(best[close], return_index=True)[1]]] = HIT
        outcomes[close & sample.difficult[best]] = IGNORED
    return outcomes
