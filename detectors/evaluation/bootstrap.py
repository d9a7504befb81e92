"""Scores on images that are drawn again with replacement, and the intervals that these give.

An array of *resamples* has the score on the images as they are, and then one for each draw. All
models get the same draws, so the resamples of a mean or a difference are those of its terms.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.data.content import seed_for
from detectors.data.records import Sample
from detectors.report.estimates import Estimate, Estimates

DRAWS = 1000
FEWEST_IMAGES = 4  # with a box to find. The draws of fewer say nothing of other images.

Resamples = NDArray[np.float64]  # [..., 1 + DRAWS]


def draw_counts(samples: Sequence[Sample]) -> NDArray[np.uint8]:
    """[images, 1 + DRAWS]. The names decide them, so an image's corrupted copies go with it."""
    order = sorted(range(len(samples)), key=lambda at: samples[at].name)
    # RandomState's streams are frozen, so results from under another NumPy still pair.
    generator = np.random.RandomState(seed_for(*(samples[at].name for at in order)) % 2**32)
    counts = np.ones((len(order), 1 + DRAWS), np.uint8)
    for column in counts.T[1:]:
        column[order] = np.bincount(
            generator.randint(len(order), size=len(order)), None, len(order)
        )
    return counts


def mean_of_known(rows: Any) -> Resamples:
    """Over the first axis. A class that a draw has no box of stays out of its mean."""
    with np.errstate(invalid="ignore"):
        return np.nansum(rows, 0) / np.isfinite(rows).sum(0)


def mean_of_scored(rows: Any) -> Resamples:
    """Over the conditions that have a score. If one of them has no interval, nor has the mean."""
    is_scored = np.isfinite(rows)[..., :1]
    with np.errstate(invalid="ignore"):
        return np.where(is_scored, rows, 0).sum(0) / is_scored.sum(0)


def interval(resamples: Resamples) -> tuple[float | None, float | None]:
    """The middle 95%, unless many draws have no score."""
    known = resamples[1:][np.isfinite(resamples[1:])]
    if len(known) < 0.9 * DRAWS:
        return None, None
    low, high = np.percentile(known, [2.5, 97.5]).tolist()
    return low, high


def estimates(table: Mapping[str, Resamples], columns: Sequence[str]) -> Estimates:
    """From each row's [columns, 1 + DRAWS], where it has a score."""
    return {
        name: {
            column: Estimate(value=float(own[0]), low=low, high=high)
            for column, own in zip(columns, row, strict=True)
            if np.isfinite(own[0])
            for low, high in [interval(own)]
        }
        for name, row in table.items()
    }
