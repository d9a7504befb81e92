"""Average precision, as COCO and as Pascal VOC define it. Needs no torch."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from detectors.data.records import Detections, Sample
from detectors.evaluation.matching import FALSE_ALARM, HIT, VOC, Matches, match
from detectors.report.tables import align, percent


class _Metric(NamedTuple):
    title: str
    rules: Sequence[int]  # of matching, which it is the mean over
    recalls: NDArray[np.float64] | None = np.linspace(0, 1, 101)  # None takes the whole curve


_METRICS = {
    "ap": _Metric("AP", range(10)),
    "ap50": _Metric("AP50", [0]),
    "ap75": _Metric("AP75", [5]),
    "ap_small": _Metric("AP small", range(10, 20)),
    "ap_medium": _Metric("AP medium", range(20, 30)),
    "ap_large": _Metric("AP large", range(30, 40)),
    # Divided, because a recall of 3/10 falls short of the float 3 * 0.1.
    "voc07_ap50": _Metric("VOC07 AP50", [VOC], np.arange(11) / 10),
    "voc_ap50": _Metric("VOC AP50", [VOC], None),
}
TITLES = {name: metric.title for name, metric in _METRICS.items()}
METRICS = tuple(TITLES)
_CURVE_POINTS = 1 << 18  # held at once

Scores = dict[str, Any]


def score_detections(
    samples: Sequence[Sample], detections: Sequence[Detections], classes: Sequence[str]
) -> Scores:
    """Each of `METRICS` in 0..1, and the same for each class by name under `per_class`.

    A metric is None where there is no ground truth, and a mean leaves it out.
    """
    if len(samples) != len(detections):
        raise ValueError(f"{len(samples)} samples have {len(detections)} sets of detections")
    return score_matches(match(samples, detections), len(samples), classes)


def score_matches(matches: Matches, images: int, classes: Sequence[str]) -> Scores:
    once = np.ones((images, 1), np.uint8)
    columns = [average_precision(matches, len(classes), x, once)[:, 0].tolist() for x in METRICS]
    rows = [dict(zip(METRICS, map(_or_none, x), strict=True)) for x in zip(*columns, strict=True)]
    return {**mean_scores(rows), "per_class": dict(zip(classes, rows, strict=True))}


def average_precision(
    matches: Matches, classes: int, metric: str, counts: NDArray[np.uint8]
) -> NDArray[np.float64]:
    """[classes, k], where each of the k columns of `counts` says how often each image counts.

    It is NaN where there is no box to find.
    """
    _, rules, recalls = _METRICS[metric]
    table = np.full((classes, counts.shape[1]), np.nan)
    for label in np.unique(matches.box_labels[matches.wanted[:, rules[0]]]):
        boxes = matches.box_images[(matches.box_labels == label) & matches.wanted[:, rules[0]]]
        own = np.flatnonzero(matches.labels == label)
        curves = ((matches.images[own], matches.outcomes[own, rule]) for rule in rules)
        table[label] = np.mean([_areas(*x, boxes, counts, recalls) for x in curves], 0)
    return table


def _areas(images: Any, outcomes: Any, boxes: Any, counts: Any, recalls: Any) -> Any:
    """Under one class's curve of precision over recall. Its corners all lie at hits."""
    is_hit, is_false = outcomes == HIT, outcomes == FALSE_ALARM
    hits, before = images[is_hit], np.cumsum(is_hit)[is_false]
    # For each image, the false alarms that come between one hit and the next.
    shape, ones = (len(hits) + 1, len(counts)), np.ones(len(before), np.float32)
    between = sparse.csr_array((ones, (before, images[is_false])), shape)
    areas, step = [], max(1, _CURVE_POINTS // max(len(boxes), len(counts)))
    for start in range(0, counts.shape[1], step):
        own = counts[:, start : start + step]
        wanted, found = own[boxes].sum(0), own[hits].T.cumsum(1, float)
        precision = found / np.maximum(1, found + (between @ own)[:-1].T.cumsum(1, float))
        precision = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
        reached = found / np.maximum(1, wanted)[:, None]
        if recalls is not None:
            reached = np.searchsorted(recalls, reached, "right") / len(recalls)
        areas.append(np.where(wanted, (precision * np.diff(reached, prepend=0)).sum(1), np.nan))
    return np.concatenate(areas).round(12)  # so that a perfect curve gives just 1


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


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
