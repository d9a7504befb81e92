"""`physaug-detect styles`."""

from pathlib import Path
from typing import Literal


def styles(
    data: str,
    out: str,
    baseline: str | None = None,
    runs: list[str] | None = None,
    engine: Literal["auto", "optics", "colour", "wct2"] = "auto",
    styles: list[str] | None = None,
    weights: str | None = None,
    split: str | None = None,
    images: int = 16,
    backbone: str = "resnet50.tv_in1k",
    backbone_weights: str = "pretrained",
    device: str = "auto",
) -> int:
    """Measures the style distance between water types, and correlates it with training's gains.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        out: The folder for `styles.json` and `styles.png`.
        baseline: A run that was trained on the originals alone.
        runs: Each trained on the originals and one type. The water is then the one they had.
        engine: `auto` reads the data set's own type folders if it has any, and else is `optics`.
        styles: Eight photos in the order of their types, or one folder that holds them.
        weights: The folder with WCT2's checkpoints.
        split: By default `val`, or `test` if there is none.
        images: How many of the split's images a type's style is averaged over.
        backbone: The timm model whose features are compared.
        backbone_weights: `pretrained` downloads timm's, `random` takes none, or a file.
        device: `auto` takes a GPU if there is one.
    """
    from detectors.config.schema import BackboneConfig, WaterConfig
    from detectors.data import open_dataset
    from detectors.data.splits import test_split
    from detectors.files.text import write_json
    from detectors.models.devices import choose_device
    from detectors.report.pictures import save_figure
    from detectors.study import gains, style, style_report
    from physaug_cuda.io import InputError

    water = WaterConfig(engine=engine, styles=styles or [], weights=weights)
    if baseline and runs:
        if water != WaterConfig():
            raise InputError("the runs decide the water: leave out --engine, --styles, --weights")
        by_type, water = gains.sort_runs(baseline, runs)
    elif baseline or runs:
        raise InputError("gains need both --baseline and --runs")
    dataset, target = open_dataset(data), choose_device(device)
    split = test_split(dataset, split)
    network = BackboneConfig(backbone, backbone_weights)
    distances = style.measure_distances(dataset, split, water, network, images, target)
    report: gains.Report = {"data": str(dataset.root), "split": split, "backbone": backbone}
    report["distances"] = distances.tolist()
    if baseline:
        report |= gains.measure_gains(dataset, split, water, baseline, by_type, target)
        report |= gains.correlate(report)
    print(style_report.format_styles(report))
    write_json(Path(out, "styles.json"), report)
    save_figure(style_report.plot_styles(report), Path(out, "styles.png"))
    return 0
