"""The batched targets, loss and penalty, against one written box by box."""

import math
from itertools import product

import pytest
import torch
from torch.nn import functional as F

from detectors.models.yolo_loss import COCO, Grid, Terms, assign, fit_anchors
from tests.detectors.models.batches import random_batch

HEIGHT, WIDTH = 64, 96
ANCHORS = torch.tensor(
    [(4, 6), (8, 8), (12, 7), (10, 16), (16, 14), (24, 15), (22, 30), (40, 28), (60, 50)]
).double()
GRID = Grid(ANCHORS, HEIGHT, WIDTH)
CELLS = [
    (scale, y, x, 3 * scale + anchor)
    for scale, stride in enumerate((8, 16, 32))
    for y, x, anchor in product(range(HEIGHT // stride), range(WIDTH // stride), range(3))
]


def match_by_hand(boxes, labels, close_learn):
    claims, near = {}, set()
    for (x0, y0, x1, y1), label in zip(boxes.tolist(), labels.tolist(), strict=True):
        w, h, shapes = x1 - x0, y1 - y0, ANCHORS.tolist()
        shared = [min(w, aw) * min(h, ah) for aw, ah in shapes]
        ious = [s / (w * h + aw * ah - s) for s, (aw, ah) in zip(shared, shapes, strict=True)]
        for anchor, iou in enumerate(ious):
            stride, best = 8 << anchor // 3, iou == max(ious)
            x, y = (x0 + x1) / 2 / stride, (y0 + y1) / 2 / stride
            cell = anchor // 3, int(y), int(x), anchor
            if best or iou > 0.5:
                near.add(cell)
            if best or (iou > 0.5 and close_learn):
                sizes = math.log(w / shapes[anchor][0]), math.log(h / shapes[anchor][1])
                claim = best, iou, [x % 1, y % 1, *sizes], label
                claims[cell] = max(claims.get(cell, claim), claim)
    return claims, near


def terms_by_hand(raw, batch, close_learn, images, r=1.0):
    """The twelve means, as [scale][term], with the predictions multiplied by r."""
    found = [[[] for _ in range(4)] for _ in range(3)]
    for image in images:
        claims, near = match_by_hand(batch.boxes[image], batch.labels[image], close_learn)
        for cell, (_, _, wanted, label) in claims.items():
            z, terms = raw[image, CELLS.index(cell)], found[cell[0]]
            signs = torch.tensor([-1 if index == label else 1 for index in range(3)])
            box = torch.cat([z[:2].sigmoid(), z[2:4]])
            terms[0].append(F.softplus(signs * r * z[5:]).mean()[None])
            terms[1].append((r * box - z.new_tensor(wanted)).square().sum()[None])
            terms[2].append(F.softplus(-r * z[4:5]))
        for scale in range(3):
            free = [at for at, cell in enumerate(CELLS) if cell[0] == scale and cell not in near]
            found[scale][3].append(F.softplus(r * raw[image, free, 4]))
    nothing = 0 * r * raw.sum()
    return [[torch.cat(x).mean() if x else nothing for x in terms] for terms in found]


def case(counts, close_learn):
    batch = random_batch(counts, (HEIGHT, WIDTH))
    batch.boxes = [boxes.double() for boxes in batch.boxes]
    raw = torch.randn(len(counts), len(CELLS), 8, dtype=torch.float64, requires_grad=True)
    targets = assign(batch.boxes, batch.labels, GRID, 0.5, close_learn)
    return batch, raw, Terms(raw, targets, GRID.per_scale)


@pytest.mark.parametrize("close_learn", [False, True])
@pytest.mark.parametrize("counts", [[3, 0, 40], [1], [0, 0]])
def test_the_losses(counts, close_learn):
    batch, raw, terms = case(counts, close_learn)
    expected = terms_by_hand(raw, batch, close_learn, range(len(counts)))
    torch.testing.assert_close(terms.losses(), sum(map(torch.stack, expected)))


@pytest.mark.parametrize("groups", [[[0, 1, 2]], [[0, 2], [], [1]]])
def test_the_closed_form_penalty_and_its_gradient_match_autograd(groups):
    batch, raw, terms = case([4, 0, 25], True)
    r, penalties = torch.ones((), dtype=torch.float64, requires_grad=True), []
    for images in filter(None, groups):
        twelve = [x for scale in terms_by_hand(raw, batch, True, images, r) for x in scale]
        penalties.append(sum(torch.autograd.grad(x, r, create_graph=True)[0] ** 2 for x in twelve))
    expected = sum(penalties) / len(penalties)

    members = [[image in group for image in range(3)] for group in groups]
    actual = terms.irm_penalty(torch.tensor(members).double())
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, raw)[0] for x in (actual, expected)))


def test_two_processes_share_the_whole_batchs_penalty(monkeypatch):
    batch, raw, terms = case([4, 9], True)
    whole = terms.irm_penalty(raw.new_ones(1, 2))

    def share(rank):
        targets = assign([batch.boxes[rank]], [batch.labels[rank]], GRID, 0.5, True)
        return Terms(raw[[rank]], targets, GRID.per_scale).irm_penalty(raw.new_ones(1, 1))

    sent = []
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    monkeypatch.setattr(torch.distributed, "all_reduce", sent.append)
    share(0), share(1)
    monkeypatch.setattr(torch.distributed, "all_reduce", lambda x: x.copy_(sum(sent)))
    averaged = (share(0) + share(1)) / 2
    torch.testing.assert_close(averaged, whole)
    torch.testing.assert_close(*(torch.autograd.grad(x, raw)[0] for x in (averaged, whole)))


def test_a_hand_worked_box():
    """30×61 about (100, 50) is YOLOv3's fourth anchor, in row 3 and column 6 at stride 16."""
    grid = Grid(torch.tensor(COCO).float(), 416, 416)
    box = torch.tensor([[85, 19.5, 115, 80.5]])
    targets = assign([box], [torch.tensor([2])], grid, 0.5, False)
    place = 52 * 52 * 3 + (3 * 26 + 6) * 3
    assert targets.places[targets.learns].tolist() == [place]
    assert targets.boxes[targets.learns].tolist() == [[0.25, 0.125, 0, 0]]
    assert (~targets.background).nonzero().tolist() == [[0, place]]
    assert targets.background.shape == (1, 10647)


def test_a_centre_on_the_far_edge_stays_in_the_last_cell():
    places, offsets = GRID.locate(torch.tensor([[WIDTH, HEIGHT]]).double())
    assert [CELLS[x][1:3] for x in places[0, ::3]] == [(7, 11), (3, 5), (1, 2)]
    assert offsets.eq(1).all()


def test_decoding_undoes_the_targets():
    batch = random_batch([30], (HEIGHT, WIDTH))
    boxes = batch.boxes[0].double()
    targets = assign([boxes], batch.labels, GRID, 0.5, True)
    wanted, raw = targets.boxes[targets.learns], torch.zeros(1, len(CELLS), 4).double()
    raw[0, targets.places[targets.learns]] = torch.cat([wanted[:, :2].logit(), wanted[:, 2:]], 1)
    decoded = GRID.decode(raw)[0, targets.places[targets.learns]]
    torch.testing.assert_close(decoded, boxes[targets.learns.nonzero()[:, 0]])


def test_the_loss_never_reads_a_value_on_the_host():
    batch, grid = random_batch([3, 5], (HEIGHT, WIDTH)), Grid(ANCHORS.float().to("meta"), 64, 96)
    boxes, labels = ([x.to("meta") for x in each] for each in (batch.boxes, batch.labels))
    raw = torch.empty(2, len(CELLS), 8, device="meta")
    terms = Terms(raw, assign(boxes, labels, grid, 0.5, True), grid.per_scale)
    assert terms.losses().shape == (4,)
    assert terms.irm_penalty(torch.ones(1, 2, device="meta")).shape == ()


def test_fitting_finds_nine_clusters():
    sizes = torch.tensor(COCO).repeat(40, 1) * torch.empty(360, 2).uniform_(0.95, 1.05)
    torch.testing.assert_close(fit_anchors(sizes), torch.tensor(COCO).float(), rtol=0.03, atol=0)
    torch.testing.assert_close(fit_anchors(torch.tensor([[5.0, 7]])), torch.tensor([[5.0, 7]] * 9))
