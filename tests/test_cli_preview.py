"""`physaug preview`, `physaug info` and `physaug --version`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import physaug_cuda
from physaug_cuda.cli import preview, sheet
from tests.cli_support import assert_refused, command, load, photo, save  # noqa: F401


@pytest.fixture
def panels(monkeypatch):
    """What goes onto the sheet, by title."""
    shown, lay_out = {}, sheet.section

    def section(title, panels):
        shown.update({panel.title: panel.image for panel in panels})
        return lay_out(title, panels)

    monkeypatch.setattr(sheet, "section", section)
    return shown


def test_the_shipped_photo_and_the_speed(physaug, panels):
    outcome = physaug("preview")
    assert re.search(r"1280 x 720: [\d.]+ ms a call .* a plain copy takes [\d.]+ ms", outcome.out)
    assert load("sheet.png").width > 1000
    assert any(title.startswith("Waves, amplified") for title in panels)
    assert len({image.tobytes() for image in panels.values()}) == len(panels) == 12


def test_shows_what_augment_writes(physaug, panels):
    options = ("--seed", 5, "--preset", "paper")
    physaug("preview", save(Path("a.png")), *options)
    physaug("augment", "a.png", "dst", "--copies", 2, *options)
    assert panels["Result"].tobytes() == load("dst/a_1.png").tobytes()
    assert panels["Draw 2"].tobytes() == load("dst/a_2.png").tobytes()


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_shows_photos_upright(physaug, panels, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    physaug("preview", save(Path(name), photo(size=(40, 24)), exif=exif))
    assert panels["Input"].size == (24, 40)


def test_odd_images_and_settings(physaug):
    images = [
        save(Path("点.png"), photo("I;16", size=(1, 1))),
        save(Path("strip.png"), photo("RGBA", size=(900, 1))),
        save(Path("print.jpg"), photo("CMYK")),
    ]
    outcome = physaug("preview", *images, "--out", "new/sheet.jpg", "--set", "particles=0")
    assert (outcome.status, outcome.out.count("ms a call")) == (0, 3)
    assert load("new/sheet.jpg").format == "JPEG"


def test_floats_are_judged_as_the_library_judges_them(physaug):
    ramp = np.linspace(0, 1, 64, dtype=np.float32).reshape(8, 8)
    assert physaug("preview", save(Path("a.tif"), Image.fromarray(ramp))).status == 0
    for samples in ramp * 80, ramp - 2, ramp * np.nan:
        with pytest.raises(ValueError) as refusal:  # noqa: PT011
            physaug_cuda.PhysAug()(samples)
        outcome = physaug("preview", save(Path("a.tif"), Image.fromarray(samples)))
        assert_refused(outcome, str(refusal.value))


def test_replaces_only_an_earlier_sheet(physaug):
    before = save(Path("a.png")).read_bytes()
    assert_refused(physaug("preview", "--out", "a.png"), "no earlier sheet")
    assert Path("a.png").read_bytes() == before
    assert [physaug("preview", "a.png").status for _ in range(2)] == [0, 0]
    assert_refused(physaug("preview", "sheet.png"), "is an input")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.jpg"], "cannot read missing.jpg: No such file"),
        (["."], "not a file"),
        (["--out", "sheet.pdf"], "must end in"),
        (["a.jpg"] * (preview.MAX_IMAGES + 1), "at most"),
    ],
)
def test_a_mistake_is_one_line(physaug, arguments, words):
    assert_refused(physaug("preview", *arguments), words)


def test_info_and_version(physaug):
    assert f"{physaug_cuda.build_info()['cpu_level']} in use" in physaug("info").out
    assert physaug("--version")[:2] == (0, f"physaug-cuda {physaug_cuda.__version__}\n")


def test_torchvision_is_not_imported(tmp_path):
    script = """
import sys
from physaug_cuda.cli import main
statuses = [main(line.split()) for line in ("info", "preview a.png", "augment a.png dst")]
print(statuses, "torchvision" in sys.modules)
"""
    save(tmp_path / "a.png")
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert out.endswith("[0, 0, 0] False\n")
