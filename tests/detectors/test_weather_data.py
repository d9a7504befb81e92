"""The manual's way from the two downloads to a study, on miniature copies of them."""

import re
import shlex

from detectors.cli import main
from detectors.study.results import read_result
from tests.api.test_docs import python_blocks
from tests.conftest import REPOSITORY
from tests.detectors.data.support import write
from tests.detectors.data.test_bdd import label
from tests.detectors.evaluation.scenes import write_scenes
from tests.detectors.tiny import TINY

PAGE = REPOSITORY / "docs" / "weather-data.md"
SKIES = [("daytime", "clear"), ("night", "clear"), ("daytime", "rainy"), ("night", "rainy")]


def test_it_gives_the_four_conditions_and_the_four_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = [label(x) for x in ("car", "rider", "bus", "traffic sign", "traffic light")]
    for light, split in ((100, "train"), (200, "val")):
        folder = write_scenes(tmp_path / "bdd100k/images/100k" / split, light=light)
        (folder / "annotations.json").unlink()
        frames = []
        for at, (time, weather) in enumerate(SKIES):
            name = (folder / f"{at}.png").rename(folder / f"{split}-{at}.png").name
            attributes = {"timeofday": time, "weather": weather}
            frames.append({"name": name, "attributes": attributes, "labels": labels})
        write(tmp_path / f"bdd100k/labels/det_20/det_{split}.json", frames)
    (write_scenes(tmp_path / "DAWN/Fog", 1) / "annotations.json").unlink()
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    objects = (
        f"<object><name>{x}</name><bndbox>{corners}</bndbox></object>" for x in ("truck", "bus")
    )
    write(
        tmp_path / "DAWN/Fog/Fog_PASCAL_VOC/0.xml", f"<annotation>{''.join(objects)}</annotation>"
    )

    exec(*python_blocks(PAGE), {})
    command = re.search(r"physaug-detect (study .*?)```", PAGE.read_text(), re.DOTALL)[1]
    small = [f"--{x}={y}" for x, y in TINY.items() if x.startswith(("backbone", "input.long"))]
    small += ["--train.epochs=2", "--machine.precision=32", "--arms=physaug", "--seeds=0"]
    assert main([*shlex.split(command.replace("\\\n", "")), *small]) == 0
    result = read_result(tmp_path / "runs/weather/results/physaug-seed0.json")
    four = {"", "car", "person", "heavy vehicle", "traffic sign"}
    scored = [
        set(result.resamples[x]) for x in ("clean", "domain/night", "domain/rain", "domain/fog")
    ]
    assert scored == [four, four, four, {"", "heavy vehicle"}]
    assert (result.data.images, result.problems) == (1, [])
