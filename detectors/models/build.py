"""Makes the detector that a config describes, and gives a new one its starting weights."""

from pathlib import Path

import torch
from torch import Tensor
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights, fasterrcnn_resnet50_fpn

from detectors.config import Config
from detectors.models import darknet
from detectors.models.checkpoint import Checkpoint, read_checkpoint
from detectors.models.detector import Detector
from detectors.models.faster_rcnn import FasterRcnn
from detectors.models.weights import read_plain, require_tensors, tensors_in
from detectors.models.yolo.anchors import fit_anchors
from detectors.models.yolo.model import Yolo
from physaug_cuda.io import InputError

_MODELS: dict[str, type[FasterRcnn | Yolo]] = {"faster-rcnn": FasterRcnn, "yolo": Yolo}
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
    elif isinstance(model, Yolo) and config.backbone.name == darknet.NAME:
        darknet.load_detector(model.backbone, model.heads, path)
    else:
        raise InputError(
            f"{path} is not a .pt, .pth or .safetensors file, and Darknet's own files need "
            f"model yolo with backbone.name {darknet.NAME}"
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
    if not any(name.startswith("backbone.fpn.") for name in tensors):
        return tensors
    # Its published files have older names, which only its own modules know how to read.
    classes = len(tensors.get("roi_heads.box_predictor.cls_score.bias", range(2)))
    theirs = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=classes)
    try:
        theirs.load_state_dict(tensors)
    except RuntimeError:
        raise InputError("of torchvision's detectors, only fasterrcnn_resnet50_fpn loads") from None
    return {name.replace("backbone.fpn.", "fpn."): x for name, x in theirs.state_dict().items()}
