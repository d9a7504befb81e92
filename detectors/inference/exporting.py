"""Exports a one-stage detector as a program that runs with torch alone."""

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim

from detectors.config import LARGEST_SIDE
from detectors.inference.predictor import Predictor
from detectors.inference.scaling import SIZE_STEP
from detectors.models.one_stage import OneStage
from detectors.models.yolo import Yolo
from physaug_cuda.io import InputError, atomically

ABOUT = "physaug.json"


class _Deployed(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, model: OneStage) -> None:
        super().__init__()
        self.model = model
        if isinstance(model, Yolo):
            model.domain_classifier = None
        self.register_buffer("mean", torch.tensor(model.backbone.mean)[:, None, None])
        self.register_buffer("std", torch.tensor(model.backbone.std)[:, None, None])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.candidates((images - self.mean) / self.std)


def export(run: str | Path, out: str | Path | None = None, checkpoint: str = "last") -> Path:
    """The program takes [N, 3, H, W] RGB in 0..1, with H and W multiples of 32 from 64 on.

    It returns [N, P, 4] corners and [N, P, classes] scores, before NMS.
    """
    predictor = Predictor.load(run, checkpoint, "cpu")
    model, path = predictor.model, Path(out or predictor.path.with_suffix(".pt2"))
    if not isinstance(model, OneStage):
        raise InputError(f"{run} is a Faster R-CNN, whose shapes depend on the data. YOLO exports.")
    if path.suffix != ".pt2":
        raise InputError(f"an exported program's name must end in .pt2, not {path.name}")
    if path.exists() and not _is_ours(path):
        raise InputError(f"{path} exists, and is not an earlier export. Give another --out.")

    sides = {2: "rows", 3: "columns"}
    shape = {i: SIZE_STEP * Dim(x, min=2, max=LARGEST_SIDE // SIZE_STEP) for i, x in sides.items()}
    deployed = _Deployed(model).to(memory_format=torch.contiguous_format).eval()
    example = torch.rand(2, 3, 3 * SIZE_STEP, 5 * SIZE_STEP)
    program = torch.export.export(deployed, (example,), dynamic_shapes=[{0: Dim.AUTO, **shape}])
    about = {
        "classes": predictor.classes,
        "padding": model.backbone.mean,
        **asdict(predictor.config.input),
    }
    # Its own writer aborts the process on a full disk.
    torch.export.save(program, buffer := io.BytesIO(), extra_files={ABOUT: json.dumps(about)})
    with atomically(path) as partial:
        partial.write_bytes(buffer.getbuffer())
    return path


def _is_ours(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith(f"/{ABOUT}") for name in archive.namelist())
