import os

import pytest
import timm
import torch
from safetensors.torch import save_file

from detectors import InputError
from detectors.config import BackboneConfig
from detectors.models.backbones import TimmBackbone


def backbone(name="test_resnet", weights="random", **settings):
    return TimmBackbone(BackboneConfig(name, str(weights), **settings), (8, 16, 32), load=True)


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_convnext"])
@pytest.mark.parametrize("suffix", [".pth", ".safetensors"])
def test_weights_from_a_file(name, suffix, tmp_path):
    classifier, image = timm.create_model(name).eval(), torch.randn(1, 3, 64, 96)
    (save_file if suffix == ".safetensors" else torch.save)(
        classifier.state_dict(), path := tmp_path / f"weights{suffix}"
    )
    maps = backbone(name, path).eval()(image)
    assert [x.shape[2:] for x in maps] == [(8, 12), (4, 6), (2, 3)]
    expected = classifier.forward_intermediates(image, intermediates_only=True)[-1]
    torch.testing.assert_close(maps[-1], expected)


def test_a_transformer_at_another_size_than_its_own():
    maps = backbone("swin_tiny_patch4_window7_224")(torch.randn(1, 3, 64, 160))
    assert [x.shape[1:] for x in maps] == [(192, 8, 20), (384, 4, 10), (768, 2, 5)]


class Payload:
    def __reduce__(self):
        return os.getcwd, ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({}, "for another model: it has no tensor"),
        ({"conv1.0.weight": torch.ones(1)}, r"conv1\.0\.weight has shape \[1\]"),
        ([1, 2], "no state dict"),
        ({"x": Payload()}, "more than tensors and plain data"),
    ],
)
def test_a_foreign_file_never_gives_a_random_start(content, message, tmp_path):
    torch.save(content, tmp_path / "x.pth")
    with pytest.raises(InputError, match=message):
        backbone(weights=tmp_path / "x.pth")


@pytest.mark.parametrize(
    ("name", "weights", "message"),
    [
        ("cspresnet50d", "pretrained", "No pretrained weights exist.*`random`"),
        ("resnet5", "random", "timm has no model"),
        ("maxvit_pico_rw_256", "random", "does not take images of any size"),
        ("test_vit", "random", "strides"),
        ("test_resnet", "missing.pth", r"cannot read missing\.pth"),
        ("darknet53", "pretrained", r"darknet53\.conv\.74"),
    ],
)
def test_what_cannot_be_had(name, weights, message):
    with pytest.raises(InputError, match=message):
        backbone(name, weights)


def changed_by_a_step(model):
    before = {name: x.clone() for name, x in model.state_dict().items()}
    sum(x.sum() for x in model.train()(torch.randn(2, 3, 64, 64))).backward()
    torch.optim.AdamW(model.parameters(), weight_decay=1).step()
    return {name for name, x in model.state_dict().items() if not x.equal(before[name])}


@pytest.mark.parametrize(
    ("stages", "trained"),
    [(-1, "bn1 conv1 layer1 layer2 layer3 layer4"), (1, "layer2 layer3 layer4"), (3, "layer4")],
)
def test_frozen_stages(stages, trained):
    changed = changed_by_a_step(backbone(frozen_stages=stages, frozen_norm="nothing"))
    assert {name.split(".")[1] for name in changed} == set(trained.split())


@pytest.mark.parametrize(
    ("frozen", "scale_moves", "mean_moves"),
    [("all", False, False), ("statistics", True, False), ("nothing", True, True)],
)
def test_frozen_norm(frozen, scale_moves, mean_moves):
    changed = changed_by_a_step(backbone(frozen_norm=frozen))
    assert ("body.layer2.0.bn1.weight" in changed) == scale_moves
    assert ("body.layer2.0.bn1.running_mean" in changed) == mean_moves


@pytest.mark.parametrize(
    "name",
    ["xception41", "legacy_xception", "hrnet_w18_small", "twins_svt_small", "sam2_hiera_tiny"],
)
def test_stages_that_timm_names_loosely_freeze_and_the_rest_has_gradients(name):
    model = backbone(name, frozen_stages=1, frozen_norm="nothing")
    sum(x.sum() for x in model(torch.randn(2, 3, 64, 96))).backward()
    frozen = {x for x in model.parameters() if not x.requires_grad}
    assert 0 < sum(x.numel() for x in frozen) < 0.02 * sum(x.numel() for x in model.parameters())
    assert {x for x in model.parameters() if x.grad is None} == frozen | model.unused
