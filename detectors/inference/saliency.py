"""Where a detector looks: heatmaps of its backbone, and SmoothGrad for one detection."""

import torch
from matplotlib import colormaps
from torch import Tensor
from torch.nn import functional as F

from detectors.data.records import Detections, Pixels, Size
from detectors.inference.predictor import Predictor
from detectors.inference.scaling import scaled
from detectors.models.detector import Detector
from detectors.report.figures import draw_boxes
from physaug_cuda.io import InputError

_BRIGHTEST = 0.995  # a few extreme pixels would leave the rest of a map dark


def heatmaps(model: Detector, image: Tensor, size: Size) -> dict[int, Tensor]:
    """By stride: the mean magnitude of the features at each pixel of a prepared [1, 3, H, W]."""
    with torch.no_grad():
        maps = {stride: x.abs().mean(1, True) for stride, x in model.features(image).items()}
    return {
        stride: F.interpolate(x, image.shape[2:], mode="bilinear")[0, 0, : size[0], : size[1]]
        for stride, x in maps.items()
    }


def smoothgrad(
    model: Detector, image: Tensor, size: Size, box: Tensor, label: int, samples: int, noise: float
) -> Tensor:
    """The gradient of the detection's log score, averaged over noisy copies, as a magnitude.

    `noise` is a standard deviation, as a share of the range from black to white.
    """
    generator, total = torch.Generator().manual_seed(0), torch.zeros_like(image)
    spread = noise / torch.tensor(model.backbone.std)[:, None, None]
    for _ in range(samples):
        noisy = image.clone()
        grain = spread * torch.randn(3, *size, generator=generator)
        noisy[..., : size[0], : size[1]] += grain.to(image.device)
        score = model.confidence(noisy.requires_grad_(), size, box, label)
        total += torch.autograd.grad(score.sum(), noisy)[0]
    return total[0, :, : size[0], : size[1]].abs().sum(0) / samples


def explain(
    predictor: Predictor, pixels: Pixels, detection: int = 1, samples: int = 24, noise: float = 0.05
) -> list[tuple[str, Pixels]]:
    """Captioned pictures at the detector's own scale. Detection 1 is the surest."""
    if detection < 1 or samples < 1 or not 0 <= noise <= 1:
        raise InputError("detection and samples count from 1, and noise lies in 0..1")
    model, small = predictor.model, scaled(pixels, predictor.config.input)
    image, size = predictor.prepare([small]), (small.shape[1], small.shape[2])
    shown = small.permute(1, 2, 0).contiguous().numpy()
    panels = [
        (f"features at stride {stride}", _overlay(shown, heat - heat.min(), 0.4))
        for stride, heat in heatmaps(model, image, size).items()
    ]
    with torch.no_grad():
        found = [x[detection - 1 : detection] for x in model.detect(image, [size])[0]]
    if not len(found[0]):
        return [(f"there is no detection {detection}", shown), *panels]
    chosen = Detections(*(x.cpu().numpy() for x in found))
    saliency = smoothgrad(model, image, size, found[0][0], int(found[2]), samples, noise)
    return [
        (f"detection {detection}", draw_boxes(shown, chosen, predictor.classes)),
        ("its SmoothGrad", _overlay(shown, saliency, 0.2)),
        *panels,
    ]


def _overlay(pixels: Pixels, heat: Tensor, photo_share: float) -> Pixels:
    top = heat.flatten().kthvalue(max(1, int(_BRIGHTEST * heat.numel()))).values.clamp(min=1e-20)
    colours = 255 * colormaps["inferno"]((heat / top).clamp(max=1).cpu().numpy())[..., :3]
    grey = pixels.mean(2, keepdims=True)
    return (photo_share * grey + (1 - photo_share) * colours).round().astype("uint8")
