import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from detectors import evaluate
from detectors.data.images import ImageSet
from detectors.evaluation.matching import match
from detectors.evaluation.mistakes import best_threshold, worst_images
from detectors.report.page import Tally
from tests.detectors.evaluation.scenes import finder, write_scenes
from tests.detectors.evaluation.support import make_detections, make_pixels, make_sample
from tests.detectors.evaluation.test_metrics import MISS, A, B, C

MARKUP = "<img src=x onerror=alert(1)>\"'&lt;{{ 1 }}"

# The page forbids scripts, so this one looks at it from outside.
INSPECTOR = """<iframe src="{}" width=400 onload="inspect(this.contentDocument)"></iframe><script>
function inspect(page) {{
  const all = (selector, read) => [...page.querySelectorAll(selector)].map(read);
  const inPicture = (box) => {{
    const own = box.getBoundingClientRect();
    const image = box.parentNode.querySelector("use").getBoundingClientRect();
    return [own.x + own.width / 2 - image.x, own.y + own.height / 2 - image.y]
      .map((x) => Math.round((64 * x) / image.width));
  }};
  document.body.textContent = JSON.stringify({{
    title: page.title,
    cells: all(".scores th", (x) => x.textContent),
    plots: all("img", (x) => x.naturalWidth),
    links: all("[src], [href]", (x) => x.getAttribute("src") || x.getAttribute("href"))
      .map((x) => x.slice(0, 5)),
    gains: all(".gain.up", (x) => x.innerText),
    missed: all("rect.missed", (x) => [x.textContent, ...inPicture(x)]),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  }});
}}
</script>"""


def test_the_threshold_has_the_best_f1_and_splits_no_tie():
    sample, counted = make_sample([A, B, C]), np.array([True])
    # F1 is 2/4 at 0.9, 4/6 at 0.7, and 6/10 at 0.2, where its first detection alone would give 6/7.
    found = make_detections([A, MISS, B, C, *[MISS] * 3], [0.9, 0.8, 0.7, 0.2, 0.2, 0.2, 0.2])
    assert best_threshold(match([sample], [found]), counted) == 0.7


def test_the_worst_images_have_the_most_mistakes_in_classes_that_are_labelled():
    samples = [make_sample([A, B, C], difficult=[2], name=x) for x in ("good", "bad", "worst")]
    found = [
        make_detections([A, B, C, MISS], [0.9] * 4, [0, 0, 0, 1]),
        make_detections([A, B], [0.9, 0.1]),
        make_detections([A, A], [0.6, 0.9]),
    ]
    images, results = (
        ImageSet(samples, lambda _: make_pixels()),
        {"m": (found, match(samples, found))},
    )
    gallery = worst_images(images, results, {"m": 0.5}, np.array([True, False]), "ab", 9)
    assert gallery.tallies == {"m": Tally(0.5, found=4, missed=2, false_alarms=1)}
    assert [x.name for x in gallery.pictures] == ["worst", "bad"]
    marks = [(x.kind, x.box, x.text) for x in gallery.pictures[0].marks["m"]]
    assert marks == [("found", A, "a 0.90"), ("false", A, "a 0.60"), ("missed", B, "a")]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_it_from_one_file_with_names_as_text(tmp_path):
    classes = [None, MARKUP, None]
    day = write_scenes(tmp_path / "day", classes=classes)
    night = write_scenes(tmp_path / "night", light=70, classes=classes)
    models = [finder(x, ["a", MARKUP, "b"], name=f"{MARKUP}{x}") for x in (100, 50)]
    name = MARKUP.replace("=", "")
    report, _ = evaluate(models, data=day, domain={name: night}, out=tmp_path / "out")
    page = Path(shutil.move(report["files"]["html"], tmp_path))
    shutil.rmtree(tmp_path / "out")
    (tmp_path / "inspector.html").write_text(INSPECTOR.format(page.name))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    command = ["chromium", *flags, (tmp_path / "inspector.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.S)[1]))

    assert seen["title"] == f"{MARKUP}100, {MARKUP}50"
    assert {MARKUP, f"{name} (4 images)"} < set(seen["cells"])
    assert (len(seen["plots"]), min(seen["plots"]) > 0) == (2, True)
    assert set(seen["links"]) == {"data:", "#imag"}
    assert set(seen["gains"]) == {"+100.0 +100.0 to +100.0"}
    assert seen["missed"] == [
        [MARKUP, 26, 6 + x // 2] for x in range(8)
    ]  # the keener model is cut as by day
    assert seen["overflow"] == 0
