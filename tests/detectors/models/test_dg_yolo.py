import math
from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from detectors.models.yolo import DomainClassifier, ramp
from tests.detectors.models.batches import detector, random_batch
from tests.detectors.tiny import DG_YOLO


def test_the_ramp():
    assert [ramp(x) for x in (0, 0.1, 1)] == pytest.approx([0, 0.462117, 0.999909], abs=1e-6)


@pytest.mark.parametrize("progress", [0, 0.1, 1])
def test_the_reversal_flips_and_scales_the_gradient_of_the_backbone_alone(progress):
    model = detector("yolo", DG_YOLO)
    batch = random_batch([2, 1, 3], domains=[3, 7, 1], progress=progress)
    both = [model.backbone.body.conv1[0].weight, model.domain_classifier.layers[0].weight]
    plain = model.domain_classifier.layers(model.features(batch.images)[8])
    expected = torch.autograd.grad(F.cross_entropy(plain, batch.domains - 1), both)
    actual = torch.autograd.grad(model(batch)["domain"], both)
    assert expected[0].abs().max() > 1e-4
    torch.testing.assert_close(actual[0], -math.tanh(5 * progress) * expected[0])
    torch.testing.assert_close(actual[1], expected[1])


def test_originals_add_no_domain_loss():
    classifier, features = DomainClassifier(8), torch.randn(4, 8, 6, 6, requires_grad=True)
    domains = torch.tensor([0, 5, 0, 2])
    loss, accuracy = classifier(features, domains, 1.0)
    torch.testing.assert_close((loss, accuracy), classifier(features[1::2], domains[1::2], 1.0))
    reached = torch.autograd.grad(loss, features)[0].flatten(1).any(1)
    assert reached.tolist() == [False, True, False, True]


def test_a_batch_of_originals_without_boxes_trains_every_parameter_finitely():
    model = detector("yolo", DG_YOLO)
    terms = model(random_batch([0, 0]))
    terms["loss"].backward()
    assert terms["domain"] == 0
    assert terms["domain_accuracy"].isnan()
    # DDP waits for ever for a parameter that gets no gradient.
    assert all(x.grad.isfinite().all() for x in model.parameters())


def test_the_loss_is_the_weighted_sum_of_its_terms():
    weights = {"class": 4.0, "coord": 2.0, "noobj": 50.0, "dim": 0.5, "irm": 3.0}
    model = detector("yolo", DG_YOLO | {f"yolo.{k}_weight": v for k, v in weights.items()})
    x = model(random_batch([3, 2], domains=[1, 4]))
    yolo = 4 * x["class"] + 2 * x["coord"] + x["object"] + 50 * x["no_object"]
    torch.testing.assert_close(x["loss"], yolo + 0.5 * x["domain"] + 3 * x["irm"])


def test_each_part_has_its_switch():
    batch, plain = random_batch([1, 1], domains=[1, 2]), {"class", "coord", "object", "no_object"}
    for dim, irm in [(False, False), (True, False), (False, True)]:
        terms = detector("yolo", DG_YOLO | {"yolo.dim": dim, "yolo.irm": irm})(batch)
        extra = ["domain", "domain_accuracy"] * dim + ["irm"] * irm
        assert terms.keys() == {"loss", *plain, *extra}


def test_the_penalty_by_domain_differs_only_where_a_batch_has_several():
    model = detector("yolo", DG_YOLO)
    mixed = random_batch([3, 2], domains=[0, 7])
    batches = mixed, replace(mixed, domains=torch.tensor([4, 4]))
    over_batch = model(mixed)["irm"]
    model.own.irm_over = "domain"
    assert [bool(model(x)["irm"].isclose(over_batch)) for x in batches] == [False, True]


def test_batch_norm_moves_a_tenth_of_the_way():
    """Darknet writes the same thing as a momentum of 0.9."""
    norms = [x for x in detector("yolo").modules() if isinstance(x, torch.nn.BatchNorm2d)]
    assert {norm.momentum for norm in norms} == {0.1}
