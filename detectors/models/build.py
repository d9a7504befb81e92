"""Makes the detector that a config describes: from its starting weights, or from a checkpoint."""

import re
from pathlib import Path

import torch
from torch import Tensor
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

from detectors.config import Config
from detectors.models.anchor_free import AnchorFree
from detectors.models.checkpoints import Checkpoint, read_checkpoint
from detectors.models.detector import Detector
from detectors.models.faster_rcnn import FasterRcnn
from detectors.models.weights import (
    DARKNET_NAME,
    load_darknet_detector,
    read_plain,
    require_tensors,
    tensors_in,
)
from detectors.models.yolo import Yolo
from detectors.models.yolo_loss import fit_anchors
from physaug_cuda.io import InputError

_MODELS: dict[str, type[FasterRcnn | Yolo | AnchorFree]] = {
    "faster-rcnn": FasterRcnn,
    "yolo": Yolo,
    "anchor-free": AnchorFree,
}
_COCO_EPS = 1e-30  # torchvision's is 0 for these weights, which torch 2.10 refuses


def restore_detector(saved: Checkpoint) -> Detector:
    """Needs none of the files or downloads that the run started from."""
    with torch.random.fork_rng(devices=[]):
        model = _MODELS[saved.config.model](saved.config, len(saved.classes), load=False)
    require_tensors(model.state_dict(), saved.model, "the checkpoint")
    model.load_state_dict(saved.model, strict=False)
    model.backbone.set_norm_eps(saved.norm_eps)
    return model


def new_detector(config: Config, classes: list[str], box_sizes: Tensor) -> Detector:
    """`box_sizes` are the training boxes' widths and heights in input pixels."""
    model = _MODELS[config.model](config, len(classes), load=config.weights is None)
    if isinstance(model, Yolo) and config.yolo.anchors == "fit":
        model.anchors = fit_anchors(box_sizes)
    if config.weights is None:
        return model
    path = Path(config.weights)
    if config.weights == "coco":
        _start_from(model, _download_coco(), "torchvision's COCO detector", same_classes=False)
        model.backbone.set_norm_eps(_COCO_EPS)
    elif path.suffix.lower() in (".pt", ".pth", ".safetensors"):
        saved = read_plain(path)
        tensors = _from_torchvision(tensors_in(saved, path))
        _start_from(model, tensors, str(path), saved.get("classes") == classes)
        is_coco = "rpn.head.conv.weight" in saved  # only the published file has this old name
        eps = read_checkpoint(path).norm_eps if "norm_eps" in saved else None
        model.backbone.set_norm_eps(_COCO_EPS if is_coco else eps)
    elif isinstance(model, Yolo) and config.backbone.name == DARKNET_NAME:
        load_darknet_detector(model.backbone, model.heads, path)
    else:
        raise InputError(
            f"{path} is not a .pt, .pth or .safetensors file, and Darknet's own files need "
            f"model yolo with backbone.name {DARKNET_NAME}"
        )
    return model


def _start_from(model: Detector, found: dict[str, Tensor], source: str, same_classes: bool) -> None:
    fresh = ("anchors", "domain_classifier.", *(() if same_classes else model.class_layers))
    wanted = {name: x for name, x in model.state_dict().items() if not name.startswith(fresh)}
    if same_classes and "anchors" in found and isinstance(model, Yolo):
        wanted["anchors"] = model.anchors  # the output layers were trained against the file's
    require_tensors(wanted, found, source)
    model.load_state_dict({name: found[name] for name in wanted if name in found}, strict=False)


def _download_coco() -> dict[str, Tensor]:
    weights = FasterRCNN_ResNet50_FPN_Weights.COCO_V1
    try:
        return _from_torchvision(weights.get_state_dict(check_hash=True, weights_only=True))
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"cannot download {weights.url}: {error}. Give that file as `weights`, or set "
            "`weights` to null to start from backbone.weights."
        ) from None


def _from_torchvision(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Renames the tensors of torchvision's ResNet-50 FPN detector, and passes others through."""
    renamed = {}
    for name, tensor in tensors.items():
        # Its published files are from before it wrapped these convolutions in sequences.
        name = re.sub(r"^backbone\.(fpn\.\w+\.\d)(\.0)?", r"\1.0", name)
        renamed[re.sub(r"^rpn\.head\.conv(?=\.[a-z])", "rpn.head.conv.0.0", name)] = tensor
    return renamed
