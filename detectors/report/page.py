"""One self-contained HTML page: scores with intervals, plots, notes and the worst images."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from detectors.files.writing import write_text
from detectors.report.estimates import Estimates, points, span
from physaug_cuda.io import printable


@dataclass
class Mark:
    kind: str  # found, missed or false
    box: list[float]
    text: str


@dataclass
class Picture:
    name: str
    size: tuple[int, int]  # the height and width that the boxes are for
    jpeg: str  # in base64
    marks: dict[str, list[Mark]]  # by model


@dataclass
class Tally:
    threshold: float
    found: int
    missed: int
    false_alarms: int


@dataclass
class Gallery:
    """One condition's."""

    tallies: dict[str, Tally]  # by model
    pictures: list[Picture]


@dataclass
class Page:
    title: str
    method: str
    titles: Mapping[str, str]  # of the conditions and their means, in order
    details: Sequence[str]  # those that are folded away
    scores: Mapping[str, Estimates]  # by model
    differences: Mapping[str, Estimates]
    notes: Sequence[str]
    problems: Sequence[str]
    plots: Mapping[str, Path]  # by caption
    galleries: Mapping[str, Gallery]


def write_page(path: Path, page: Page) -> None:
    environment = Environment(
        loader=PackageLoader("detectors.report", "shipped"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda x: printable(x) if type(x) is str else x,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(points=points, span=span)
    environment.filters["encoded"] = lambda file: base64.b64encode(file.read_bytes()).decode()
    cells = [row for table in page.scores.values() for row in table.values()]
    columns = list(dict.fromkeys(column for row in cells for column in row if column))
    top = max((x[""]["high"] or x[""]["value"] for x in cells if "" in x), default=0) or 1
    template = environment.get_template("page.html")
    write_text(path, template.render(vars(page), classes=columns, top=top))
