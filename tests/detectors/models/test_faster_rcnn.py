import re
from dataclasses import replace

import pytest
import torch
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights, fasterrcnn_resnet50_fpn

from detectors import InputError, load_config
from detectors.models.build import new_detector, restore_detector
from detectors.models.checkpoints import Checkpoint, read_checkpoint, save_checkpoint
from tests.detectors.models.batches import CLASSES, detector, random_batch

THEIR_NAMES = {
    "rpn_object": "loss_objectness",
    "rpn_box": "loss_rpn_box_reg",
    "class": "loss_classifier",
    "box": "loss_box_reg",
}


def test_it_loads_and_equals_torchvisions_own(tmp_path):
    few = {f"rpn_post_nms_top_n_{mode}": 30 for mode in ("train", "test")}
    as_given = {"min_size": 64, "max_size": 96, "image_mean": [0] * 3, "image_std": [1] * 3}
    theirs = fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=4, **few, **as_given)
    batch = random_batch([3, 2])
    for module in theirs.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0  # one batch then brings the random features to a sane scale
    with torch.no_grad():
        theirs.backbone(batch.images)
    theirs.backbone.eval()
    torch.save(theirs.state_dict(), tmp_path / "theirs.pth")

    own = {"rpn_beta": 1 / 9, "box_beta": 1 / 9}
    own |= {"train_proposals": (2000, 30), "test_proposals": (1000, 30)}
    config = load_config("cityscapes", {"weights": tmp_path / "theirs.pth", "faster_rcnn": own})
    ours = new_detector(config, CLASSES, torch.empty(0, 2)).train()
    (tmp_path / "theirs.pth").unlink()
    # A file that does not name its classes does not bring its last layer.
    ours.roi_heads.box_predictor.load_state_dict(theirs.roi_heads.box_predictor.state_dict())

    targets = [
        {"boxes": x, "labels": y + 1} for x, y in zip(batch.boxes, batch.labels, strict=True)
    ]
    for model in (ours, theirs):  # the same anchors and proposals are then sampled
        model.rpn.register_forward_pre_hook(lambda *_: torch.manual_seed(1) and None)
    with torch.no_grad():
        expected, actual = theirs(list(batch.images), targets), ours(batch)
        for name, their_name in THEIR_NAMES.items():
            torch.testing.assert_close(actual[name], expected[their_name])

        found = ours.eval().detect(batch.images, batch.sizes)
        for mine, other in zip(found, theirs.eval()(list(batch.images)), strict=True):
            assert len(mine.boxes) > 5
            torch.testing.assert_close(mine, (other["boxes"], other["scores"], other["labels"] - 1))


def test_cocos_batch_norm_has_no_eps_and_a_checkpoint_keeps_what_it_had(monkeypatch, tmp_path):
    theirs = fasterrcnn_resnet50_fpn(weights_backbone=None).eval()
    theirs.backbone.body.bn1.running_var.fill_(1e-5)
    weights = FasterRCNN_ResNet50_FPN_Weights
    monkeypatch.setattr(weights, "get_state_dict", lambda *_, **__: theirs.state_dict())
    config, path, image = load_config("cityscapes"), tmp_path / "x.pt", torch.rand(1, 3, 32, 32)

    def same_features(ours):
        with torch.no_grad():
            actual, expected = ours.eval().features(image)[4], theirs.backbone.body(image)["0"]
        return torch.allclose(actual, expected, rtol=1e-4, atol=1e-3)

    ours = new_detector(config, CLASSES, torch.empty(0, 2))
    old = Checkpoint(config, CLASSES, [1, 2, 3], ours.state_dict())
    assert not same_features(ours)
    assert same_features(restore_detector(old))

    for module in theirs.modules():
        module.eps = 1e-30  # torchvision's 0, which torch 2.10 does not take
    save_checkpoint(path, replace(old, norm_eps=ours.backbone.norm_eps))
    going_on = new_detector(replace(config, weights=str(path)), CLASSES, torch.empty(0, 2))
    assert all(map(same_features, (ours, restore_detector(read_checkpoint(path)), going_on)))


def test_the_published_files_older_names_load_as_torchvision_loads_them(tmp_path):
    theirs = fasterrcnn_resnet50_fpn(weights_backbone=None)
    old = {
        re.sub(r"(_blocks\.\d|head\.conv)(\.0)+", r"\1", name): torch.rand_like(x.float())
        for name, x in theirs.state_dict().items()
    }
    assert {"rpn.head.conv.weight", "backbone.fpn.inner_blocks.0.bias"} < old.keys()
    theirs.load_state_dict(old)
    torch.save(old, path := tmp_path / "old.pth")
    ours = new_detector(load_config("cityscapes", {"weights": path}), CLASSES, torch.empty(0, 2))
    path.unlink()
    for mine, other in ((ours.fpn, theirs.backbone.fpn), (ours.rpn, theirs.rpn)):
        torch.testing.assert_close(mine.state_dict(), other.state_dict())
    assert ours.backbone.norm_eps == 1e-30


def test_plain_l1_lies_above_the_smooth_loss_by_half_its_beta():
    """Every error here is far above beta, and each is divided by the count of samples."""
    model = detector("faster-rcnn")
    logits, deltas, labels = torch.zeros(4, 1), torch.ones(4, 4), [torch.tensor([1.0, 0, 0, 1])]
    losses = []
    for model.rpn.beta in (0.0, 0.5):
        losses.append(model.rpn.compute_loss(logits, deltas, labels, [3 * deltas])[1].item())
    assert losses == [8 * 2 / 4, 8 * 1.75 / 4]


def test_the_dilated_neck_has_one_map_at_stride_16():
    scales = {"faster_rcnn.neck": "dc5", "faster_rcnn.anchor_scales": [2, 4, 8, 16, 32]}
    model, batch = detector("faster-rcnn", scales), random_batch([2])
    assert {k: x.shape[2:] for k, x in model.features(batch.images).items()} == {16: (4, 6)}
    assert model.rpn.anchor_generator.sizes == ((32, 64, 128, 256, 512),)
    assert model(batch)["loss"].isfinite()


def test_a_first_image_far_smaller_than_its_padding_does_not_mislead_the_pooler():
    model = detector("faster-rcnn").eval()
    model.detect(torch.randn(1, 3, 128, 128), [(40, 50)])
    assert model.roi_heads.box_roi_pool.scales == [1 / 8, 1 / 16, 1 / 32]


@pytest.mark.parametrize("name", ["faster-rcnn", "yolo"])
class TestEitherDetector:
    @torch.no_grad()
    def test_detections_stay_inside_each_true_size(self, name, device):
        model, sizes = detector(name).eval().to(device), [(40, 90), (64, 33)]
        found = model.detect(torch.randn(2, 3, 64, 96, device=device), sizes)
        for (boxes, scores, labels), (height, width) in zip(found, sizes, strict=True):
            assert boxes.min() >= 0
            assert (boxes[:, 2:] / torch.tensor([width, height], device=device)).max() == 1
            assert scores.equal(scores.sort(descending=True).values)
            assert set(labels.tolist()) <= {0, 1, 2}

    @pytest.mark.parametrize("counts", [[0, 0], [0, 3]])
    def test_images_without_boxes(self, name, counts):
        model = detector(name)
        model(random_batch(counts))["loss"].backward()
        assert all(x.grad.isfinite().all() for x in model.parameters())

    def test_mixed_precision_keeps_losses_in_float32(self, name):
        model, batch = detector(name), random_batch([3, 2])
        with torch.autocast("cpu", torch.bfloat16):
            terms = model(batch)
        assert {x.dtype for x in terms.values()} == {torch.float32}
        torch.testing.assert_close(terms["loss"], model(batch)["loss"], rtol=0.2, atol=0)

    def test_weights_of_another_model_are_refused(self, name, tmp_path):
        other = detector("yolo" if name != "yolo" else "faster-rcnn")
        torch.save(other.state_dict(), tmp_path / "other.pt")
        with pytest.raises(InputError, match=r"other\.pt is for another model"):
            detector(name, {"weights": tmp_path / "other.pt"})
