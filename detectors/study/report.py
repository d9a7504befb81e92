"""Writes a study's tables and plots from its result files. Needs no data, checkpoint or torch."""

from dataclasses import asdict
from pathlib import Path

from detectors.files.writing import write_csv, write_json, write_text
from detectors.report.figures import save_figure
from detectors.study.comparison import Comparison
from detectors.study.plots import plot_corruptions, plot_domains, plot_seeds
from detectors.study.tables import as_markdown, as_text, csv_rows
from physaug_cuda.io import printable

FORMAT_VERSION = 1

TABLES = ("study.md", "study.csv", "study.json")
PLOTS = {"seeds.png": plot_seeds, "corruptions.png": plot_corruptions, "domains.png": plot_domains}


def write_report(found: Comparison, out: Path) -> str:
    """Returns the tables for a terminal."""
    markdown, csv, json = (out / name for name in TABLES)
    write_text(markdown, as_markdown(found))
    write_csv(csv, csv_rows(found))
    write_json(json, {"format_version": FORMAT_VERSION, **asdict(found)})
    names = list(TABLES)
    for name, plot in PLOTS.items():
        if figure := plot(found):
            save_figure(figure, out / name)
            names.append(name)
        else:  # an earlier report's would pass for this one's
            (out / name).unlink(missing_ok=True)
    return f"{as_text(found)}\n\n" + printable(f"Wrote {', '.join(names)} to {out}")
