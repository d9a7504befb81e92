"""How far apart the water types look, and whether that foretells what training on one gains."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from detectors.config import BackboneConfig, InputConfig, WaterConfig
from detectors.data.content import scattered
from detectors.data.records import Dataset
from detectors.evaluation.evaluate import evaluate
from detectors.evaluation.metrics import TITLES
from detectors.evaluation.scope import Report
from detectors.files.writing import write_json
from detectors.inference.predictor import Predictor
from detectors.inference.scaling import as_tensor, resize, scaled_size
from detectors.models.backbones import TimmBackbone
from detectors.models.checkpoints import find_checkpoint, read_checkpoint
from detectors.models.devices import choose_device
from detectors.report.figures import draw_grid, new_figure, save_figure
from detectors.report.tables import align, percent
from detectors.water.datasets import in_water
from detectors.water.types import SEEN_TYPES, TYPES
from physaug_cuda.io import InputError, progress

_STRIDES = (4, 8, 16)
_INPUT = InputConfig(short_side=(256, 256), long_side=512)

_DISTANCE = "Style distance, % of the largest"
_NAMES = ["original", *(f"type {k}" for k in TYPES)]


def gram(features: Tensor) -> Tensor:
    """[N, C, H, W] to [N, C, C]: the mean product of each two channels."""
    flat = features.flatten(2)
    return flat @ flat.mT / flat.shape[2]


def style_distances(layers: Sequence[Tensor]) -> NDArray[np.float64]:
    """Gatys's style loss between each two of n styles, from each layer's [n, C, C] matrices."""
    losses = [(grams[:, None] - grams).double().square().mean((2, 3)) / 4 for grams in layers]
    return torch.stack(losses).mean(0).cpu().numpy()


@torch.no_grad()
def measure_distances(
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    backbone: BackboneConfig,
    images: int,
    device: str,
) -> list[list[float]]:
    """[9, 9], by type, with the originals as 0. A type's Gram matrices are its images' mean."""
    if images < 1:
        raise InputError(f"a style needs at least 1 image, but got {images}")
    waters = [in_water(dataset, split, water, k) for k in (0, *TYPES)]
    rows = list(zip(*(scattered(each.samples, images) for each in waters), strict=True))
    device = str(choose_device(device))
    network = TimmBackbone(backbone, _STRIDES, load=True).to(device).eval()
    layers = [torch.zeros(len(waters), c, c, device=device) for c in network.channels]
    for row in progress(rows, "Measuring styles"):
        size = scaled_size(row[0].size, _INPUT)  # a stored copy may have a size of its own
        versions = (as_tensor(each.read(x)) for each, x in zip(waters, row, strict=True))
        batch = torch.stack([resize(image, size) for image in versions]).to(device)
        maps = network(F.normalize(batch / 255, network.mean, network.std))
        for mean, features in zip(layers, maps, strict=True):
            mean += gram(features) / len(rows)
    return style_distances(layers).tolist()


def negated_pearson(distances: ArrayLike, gains: ArrayLike) -> float | None:
    """Positive where nearer types gain more. None where either does not vary."""
    pairs = np.array([np.ravel(distances), np.ravel(gains)])
    return -float(np.corrcoef(pairs)[0, 1]) if np.ptp(pairs, axis=1).all() else None


def sort_runs(baseline: str, runs: Sequence[str]) -> tuple[dict[int, str], WaterConfig]:
    """The runs by the one type that each was trained on, and the water that they share."""
    if _water_of(baseline).train:
        raise InputError(f"the baseline {baseline} was trained on water types")
    found: dict[int, str] = {}
    shared = replace(_water_of(runs[0]), train=False, types=[])
    for run in runs:
        water = _water_of(run)
        if not water.train or len(water.types) != 1:
            raise InputError(f"{run} was not trained on the originals and exactly one water type")
        if replace(water, train=False, types=[]) != shared:
            raise InputError(f"{run} and {runs[0]} differ in their water's engine or files")
        if (k := water.types[0]) in found:
            raise InputError(f"{found[k]} and {run} were both trained on type {k}")
        found[k] = run
    return dict(sorted(found.items())), shared


def _water_of(run: str) -> WaterConfig:
    return read_checkpoint(find_checkpoint(run)).config.water


def measure_gains(
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    baseline: str,
    runs: dict[int, str],
    device: str,
) -> Report:
    """Each run's score on types 1 to 7 less the baseline's, in the baseline's metric."""
    reports = []
    for run in (baseline, *runs.values()):
        predictor = Predictor.load(run, device=device)
        own = predictor.config.water  # the baseline's need not be the others'
        own.engine, own.styles, own.weights = water.engine, water.styles, water.weights
        reports.append(evaluate(predictor, data=dataset, split=split, water=True, skip=["domains"]))
    metric = reports[0]["metric"]
    scores = [[x["conditions"][f"water/{k}"][metric] for k in SEEN_TYPES] for x in reports]
    if None in scores[0]:
        raise InputError(f"{dataset.root} has no boxes to score in {split}")
    gains = np.subtract(scores[1:], scores[0])
    return {"metric": metric, "trained_types": list(runs), "gains": gains.tolist()}


def correlate(report: Report) -> Report:
    """A run's own type is at distance 0 and gains most, which alone gives a correlation."""
    distances, gains, own = paired(report)
    return {
        "correlation": negated_pearson(distances, gains),
        "correlation_across_types": negated_pearson(distances[~own], gains[~own]),
    }


def paired(report: Report) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """[runs, 7] each: the distance, the gain, and whether the run was trained on that type."""
    trained = report["trained_types"]
    distances = np.array(report["distances"])[np.ix_(trained, SEEN_TYPES)]
    return distances, np.array(report["gains"]), np.equal.outer(trained, SEEN_TYPES)


def write_styles(report: Report, out: Path) -> str:
    """Returns the tables for a terminal."""
    write_json(out / "styles.json", report)
    relative = np.array(report["distances"]) / (np.max(report["distances"]) or 1)
    rows = ([name, *map(percent, row)] for name, row in zip(_NAMES, relative, strict=True))
    parts, panels = [align([[_DISTANCE, *_NAMES], *rows])], 1 + ("gains" in report)
    figure = new_figure(6.5 * panels, 5.5)
    draw_grid(figure.add_subplot(1, panels, 1, title=_DISTANCE), relative, _NAMES, _NAMES)
    if "gains" in report:
        title = f"Gain in {TITLES[report['metric']]} over the baseline"
        values = report["correlation"], report["correlation_across_types"]
        of_all, across = ("undefined" if x is None else f"{x:.3f}" for x in values)
        caption = f"Negated Pearson correlation: {of_all} ({across} without each run's own type)"
        distances, gains, own = paired({**report, "distances": relative})
        by_type = zip(report["trained_types"], 100 * gains, strict=True)
        rows = ([f"originals + type {k}", *(f"{x:+.1f}" for x in row)] for k, row in by_type)
        parts += [align([[title, *_NAMES[1:-1]], *rows]), caption]
        axes = figure.add_subplot(1, panels, 2, xlabel=_DISTANCE, ylabel=title)
        for label, chosen in (("tested on another type", ~own), ("tested on its own type", own)):
            axes.scatter(100 * distances[chosen], 100 * gains[chosen], label=label)
        axes.set_title(caption, size=10)
        axes.legend()
    save_figure(figure, out / "styles.png")
    return "\n\n".join(parts)
