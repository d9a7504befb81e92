"""Other libraries' detectors as a `Model`. Each library is needed only for its own models."""

import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
from PIL import Image

from detectors.data.content import digest, file_digests
from detectors.data.records import Pixels
from detectors.inference.model import Model
from detectors.inference.predictor import weights_digest
from physaug_cuda.io import InputError

# AP needs the weak detections too, which the libraries' defaults drop for the sake of a picture.
LOW_SCORE = 0.001


def hugging_face(name: str, device: torch.device) -> Model:
    import transformers

    options: Any = {"trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
    load = transformers.AutoModelForObjectDetection.from_pretrained
    network, loaded = load(name, output_loading_info=True, **options)
    if missing := sorted(loaded["missing_keys"]):  # which it would leave at random
        raise InputError(f"its weights lack {len(missing)} tensors, such as {missing[0]}")
    network.to(device).eval()

    def detect(pixels: Pixels) -> Any:
        inputs = processor(images=Image.fromarray(pixels), return_tensors="pt")
        raw = network(**inputs.to(device=device, dtype=network.dtype))
        return processor.post_process_object_detection(raw, LOW_SCORE, [pixels.shape[:2]])[0]

    settings = processor.to_json_string(), network.config.to_json_string(), transformers.__version__
    return Model(detect, network.config.id2label, fingerprint=weights_digest(network, settings))


def from_ultralytics(name: str, device: torch.device) -> Model:
    import ultralytics

    network = ultralytics.YOLO(name)
    if network.task not in ("detect", "segment", "pose"):
        raise InputError(f"its task is {network.task}, which gives no upright boxes")

    def detect(pixels: Pixels) -> Any:
        # It would take an array for BGR.
        (found,) = network(Image.fromarray(pixels), conf=LOW_SCORE, device=device, verbose=False)
        return found.boxes.xyxy, found.boxes.conf, found.boxes.cls

    # A .yaml has other random weights each time, and an exported folder has no digest.
    (saved,) = file_digests([Path(name)])
    is_known = saved and Path(name).suffix not in (".yaml", ".yml")
    fingerprint = digest(saved, ultralytics.__version__) if is_known else None
    return Model(detect, network.names, fingerprint=fingerprint)


def from_torchvision(name: str, device: torch.device) -> Model:
    if name not in (known := torchvision.models.list_models(torchvision.models.detection)):
        raise InputError(f"torchvision's detectors are {', '.join(known)}")
    weights = torchvision.models.get_model_weights(name).DEFAULT
    network = torchvision.models.get_model(name, weights=weights).to(device).eval()
    getattr(network, "roi_heads", network).score_thresh = LOW_SCORE

    def detect(pixels: Pixels) -> Any:
        return network([weights.transforms()(Image.fromarray(pixels)).to(device)])[0]

    fingerprint = weights_digest(network, (name, torchvision.__version__))
    return Model(detect, weights.meta["categories"], fingerprint=fingerprint)


def from_python(name: str, device: torch.device) -> Model:
    if os.getcwd() not in sys.path:  # as `python -m` has it, and an installed command has not
        sys.path.insert(0, os.getcwd())
    return as_model(pkgutil.resolve_name(name))


def as_model(detect: Any, classes: Any = None) -> Model:
    if isinstance(detect, Model):
        return detect
    classes = getattr(detect, "classes", None) if classes is None else classes
    if not callable(detect) or classes is None:
        raise InputError(
            "a model is a function with a list of names as its `classes`, "
            "or `detectors.Model(function, classes)`"
        )
    return Model(detect, classes)


ADAPTERS: dict[str, Callable[[str, torch.device], Model]] = {
    "hf": hugging_face,
    "ultralytics": from_ultralytics,
    "torchvision": from_torchvision,
    "python": from_python,
}
