"""Style distances and gains, as tables and a plot."""

from pathlib import Path

import numpy as np

from detectors.evaluation.summary import Report
from detectors.evaluation.tables import TITLES
from detectors.files.writing import write_json
from detectors.report.figures import draw_grid, new_figure, save_figure
from detectors.report.tables import align, percent
from detectors.study.style import paired
from detectors.water.types import TYPES

_DISTANCE = "Style distance, % of the largest"
_NAMES = ["original", *(f"type {k}" for k in TYPES)]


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
