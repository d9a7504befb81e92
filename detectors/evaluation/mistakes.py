"""Finds the images on which models miss most and raise most false alarms."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from detectors.data.images import ImageSet
from detectors.data.records import Detections, Pixels, Sample
from detectors.evaluation.matching import FALSE_ALARM, HIT, Matches, match_image
from detectors.report.page import Gallery, Mark, Picture, Tally

_LONG_SIDE = 640


def best_threshold(matches: Matches, counted: np.ndarray) -> float:
    """The confidence with the best F1 at an IoU of 0.5, over the `counted` classes."""
    outcomes, scores = (
        x[counted[matches.labels]] for x in (matches.outcomes[:, 0], matches.scores)
    )
    wanted = (matches.wanted[:, 0] & counted[matches.box_labels]).sum()
    hits, false_alarms = (np.cumsum(outcomes == x) for x in (HIT, FALSE_ALARM))
    ends_a_tie = np.diff(scores, append=-np.inf) < 0
    merit = np.where(ends_a_tie, hits / np.maximum(1, hits + false_alarms + wanted), -1)
    return float(scores[merit.argmax()]) if len(scores) else 0.0


def count_mistakes(
    matches: Matches, counted: np.ndarray, threshold: float, images: int
) -> np.ndarray:
    """[3, images]: the boxes that are found and missed, and the false alarms."""
    shown = counted[matches.labels] & (matches.scores >= threshold)
    found, false_alarms = (
        np.bincount(matches.images[shown & (matches.outcomes[:, 0] == x)], minlength=images)
        for x in (HIT, FALSE_ALARM)
    )
    wanted = matches.box_images[matches.wanted[:, 0] & counted[matches.box_labels]]
    return np.array([found, np.bincount(wanted, minlength=images) - found, false_alarms])


def worst_images(
    images: ImageSet,
    results: Mapping[str, tuple[Sequence[Detections], Matches]],
    thresholds: Mapping[str, float],
    counted: np.ndarray,
    classes: Sequence[str],
    most: int,
) -> Gallery:
    """By all models' mistakes together: one model's worst would flatter the others."""
    counts = {
        model: count_mistakes(matches, counted, thresholds[model], len(images.samples))
        for model, (_, matches) in results.items()
    }
    mistakes, pictures = np.sum([x[1:] for x in counts.values()], (0, 1)), []
    for at in np.argsort(-mistakes, kind="stable")[: min(most, np.count_nonzero(mistakes))]:
        sample = images.samples[at]
        marks = {
            model: _marks(sample, found[at], thresholds[model], counted, classes)
            for model, (found, _) in results.items()
        }
        pictures.append(Picture(sample.name, sample.size, _jpeg(images.read(sample)), marks))
    tallies = {x: Tally(thresholds[x], *y.sum(1).tolist()) for x, y in counts.items()}
    return Gallery(tallies, pictures)


def _marks(
    sample: Sample, found: Detections, threshold: float, counted: np.ndarray, classes: Sequence[str]
) -> list[Mark]:
    found = Detections(*(x[counted[found.labels] & (found.scores >= threshold)] for x in found))
    outcomes, taken = match_image(sample, found)
    marks = [
        Mark(kind, found.boxes[at].tolist(), f"{classes[found.labels[at]]} {found.scores[at]:.2f}")
        for kind, outcome in (("found", HIT), ("false", FALSE_ALARM))
        for at in np.flatnonzero(outcomes[:, 0] == outcome)
    ]
    missed = np.flatnonzero(sample.counted & counted[sample.labels] & ~taken)
    return marks + [
        Mark("missed", sample.boxes[x].tolist(), classes[sample.labels[x]]) for x in missed
    ]


def _jpeg(pixels: Pixels) -> str:
    (image := Image.fromarray(pixels)).thumbnail((_LONG_SIDE, _LONG_SIDE))
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(buffer.getvalue()).decode()
