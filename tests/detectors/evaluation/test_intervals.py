from dataclasses import replace

import numpy as np
import pytest

from detectors.evaluation.bootstrap import DRAWS, draw_counts, interval, mean_of_known
from detectors.evaluation.matching import match
from detectors.evaluation.metrics import METRICS, average_precision, score_detections
from tests.detectors.evaluation.support import make_detections, make_sample
from tests.detectors.evaluation.test_metrics import A, box, pycocotools_scores, random_image


def test_counting_an_image_twice_is_having_it_twice():
    rng = np.random.default_rng(0)
    images = [random_image(rng, number) for number in range(10)]
    images = [(x, y._replace(scores=rng.random(len(y.scores)))) for x, y in images]  # no ties
    counts = draw_counts([make_sample(name=str(x)) for x in range(10)])[:, :4]
    matches = match(*zip(*images, strict=True))
    actual = np.array([mean_of_known(average_precision(matches, 4, x, counts)) for x in METRICS])
    for own, column in zip(counts.T, actual.T, strict=True):
        samples, found = zip(*(images[at] for at in np.repeat(range(10), own)), strict=True)
        samples = [replace(x, image_id=at) for at, x in enumerate(samples)]
        assert column[:6] == pytest.approx(pycocotools_scores(samples, found)[:6], abs=1e-9)
        scores = score_detections(samples, found, "abcd")
        assert column[6:] == pytest.approx([scores[x] for x in METRICS[6:]], abs=1e-9)


def test_the_draws_follow_the_names_and_never_change():
    samples = [make_sample(name=x) for x in "abcde"]
    counts = draw_counts(samples)
    assert (counts.shape, set(counts.sum(0)), set(counts[:, 0])) == ((5, 1 + DRAWS), {5}, {1})
    assert np.array_equal(draw_counts(samples[::-1]), counts[::-1])
    # Stored results are paired with new ones by these.
    assert counts[:, -1].tolist() == [1, 1, 1, 2, 0]


def voc_interval(samples, found):
    return interval(
        average_precision(match(samples, found), 1, "voc_ap50", draw_counts(samples))[0]
    )


@pytest.mark.parametrize("boxes", [1, 10])
def test_the_interval_is_over_images_and_not_over_boxes(boxes):
    """The AP is the share of the images that are done right: binomial, with 100 and 0.5."""
    truth = [box(at) for at in range(boxes)]
    samples = [make_sample(truth, name=str(at)) for at in range(100)]
    found = [make_detections(truth * (at % 2)) for at in range(100)]
    assert voc_interval(samples, found) == pytest.approx((0.4, 0.6), abs=0.011)


@pytest.mark.parametrize(
    ("having", "expected"), [(5, (1, 1)), (2, (None, None)), (0, (None, None))]
)
def test_a_class_on_few_images(having, expected):
    """A draw without a box of it is left out, and does not count as 0."""
    samples = [make_sample([A] * (at < having), name=str(at)) for at in range(50)]
    assert voc_interval(samples, [make_detections(x.boxes) for x in samples]) == expected
