import pytest
import torch

from detectors.models.anchor_free import assign
from tests.detectors.models.batches import detector, random_batch

CELLS = torch.cartesian_prod(torch.arange(16.0), torch.arange(16.0)).flip(1) * 4 + 2


def assigned(truth, boxes=None, scores=None):
    """Each learning cell's box, weight and IoU, by its centre. At first all predict 8×8."""
    boxes = torch.cat([CELLS - 4, CELLS + 4], 1) if boxes is None else boxes
    scores = torch.full((len(CELLS), 1), 0.01) if scores is None else scores
    own, *rest = assign(
        CELLS, 4, boxes, scores, torch.tensor(truth), torch.zeros(len(truth)).long()
    )
    return dict(zip(map(tuple, CELLS[own].tolist()), torch.stack(rest, 1).tolist(), strict=True))


def test_a_box_between_the_cells_is_learnt_by_the_nearest():
    found = assigned([[10.5, 18.5, 11.5, 19.5]])
    assert found[10, 18] == pytest.approx([0, 1, 1 / 64])
    assert set(found) == {(10, 18), (14, 18), (10, 22), (14, 22)}


def test_a_small_box_inside_a_large_one_keeps_a_cell():
    found = assigned([[0.0, 0, 64, 64], [34, 26, 42, 34]])
    assert found[38, 30] == pytest.approx([1, 1, 1])
    assert 5 < sum(owner == 0 for owner, _, _ in found.values()) <= 10


def test_the_cell_that_fits_best_leads_though_it_is_off_centre():
    boxes, truth = torch.cat([CELLS - 4, CELLS + 4], 1), [10.0, 10, 50, 50]
    boxes[8 * 16 + 9] = torch.tensor(truth)
    assert assigned([truth], boxes) == {(38, 34): pytest.approx([0, 1, 1])}


@pytest.mark.parametrize("counts", [(0, 0), (0, 3)])
@pytest.mark.parametrize("strides", [(4, 16), (8, 32)])
def test_every_weight_gets_a_gradient_even_without_boxes(counts, strides):
    settings = dict(zip(("first_stride", "last_stride"), strides, strict=True))
    model = detector("anchor-free", {"anchor_free": settings})
    model(random_batch(counts, (32, 32)))["loss"].backward()
    assert all(x.grad.isfinite().all() for x in model.parameters())
    assert hasattr(model.backbone.body, "layer4") == (32 in strides)
