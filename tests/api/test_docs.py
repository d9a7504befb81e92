"""The manual's examples run, and it leaves out no public name."""

import re

import pytest

import physaug_cuda
from tests.conftest import NEEDS_CUDA, REPOSITORY
from tests.integrations.pipelines import import_offline

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
GPU_MARK = "# Needs a GPU"
OPTIONAL_IMPORT = re.compile(r"^(?:import|from) (albumentations|cupy)\b", re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def python_blocks(page):
    """Each padded with blank lines, so that a traceback names the line of the page."""
    text = read(page)
    found = re.finditer(r"^```(?:python|py)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, match.start(1)) + match[1] for match in found]


def examples():
    """A page's blocks run in order and share their names.

    One that needs a GPU or an optional library is its own case, so that the others run without.
    """
    for page in PAGES:
        shared = []
        for block in python_blocks(page):
            if "from ultralytics" in block or "bdd100k/" in block:  # other tests give these data
                continue
            needs = OPTIONAL_IMPORT.findall(block) + ["gpu"] * (GPU_MARK in block)
            if needs:
                name, marks = "-".join([page.name, *needs]), [NEEDS_CUDA] * ("gpu" in needs)
                yield pytest.param(page, [*shared, block], id=name, marks=marks)
            else:
                shared.append(block)
        if shared:
            yield pytest.param(page, shared, id=page.name)


@pytest.mark.parametrize(("page", "blocks"), list(examples()))
def test_the_examples_run(page, blocks, tmp_path, monkeypatch):
    for library in OPTIONAL_IMPORT.findall(blocks[-1]):
        import_offline(library)
    if any("detectors" in block for block in blocks):
        pytest.importorskip("timm", reason="needs the detectors extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    names = {}
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    assert names.keys() - {"__builtins__"}


def test_every_public_name_is_described():
    described = set(re.findall(r"`(\w+)`", read(REPOSITORY / "docs" / "api.md")))
    assert {*physaug_cuda.__all__, *physaug_cuda.build_info()} <= described
