"""The benchmarks' peers compute the right thing, and the report says what was measured."""

import importlib.util
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

pytest.importorskip("pytest_benchmark")

from benchmarks import catalog, contest, memory, report
from benchmarks.case import Case
from benchmarks.contests import BUILDERS
from benchmarks.contests.augmenters import peers
from benchmarks.images import batch_for
from benchmarks.peers import draws, inductor, inductor_rows, opencv
from benchmarks.peers.fused import Levels
from benchmarks.results import Row, Run
from benchmarks.targets import verdicts, worst_first
from physaug_cuda import PhysAug, reference

pytestmark = pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")

HD, CPU = (720, 1280), torch.device("cpu")


@pytest.fixture
def _uncompiled(monkeypatch):
    """Compiling takes seconds for each case, and the suite checks what it compiles."""
    for module in (inductor, inductor_rows):
        monkeypatch.setattr(module, "compiled", lambda function: function)
    monkeypatch.setattr(opencv, "_STRIP_PIXELS", 400)  # so that small images have seams too


def shrunk(cases):
    small = (replace(case, size=(35, 44), batch=min(case.batch, 3)) for case in cases)
    return list(dict.fromkeys(case for case in small if case.subject != "command"))


@pytest.mark.usefixtures("_uncompiled")
@pytest.mark.parametrize("case", shrunk(catalog.everything("cpu")), ids=lambda case: case.name)
def test_every_contender_agrees_with_the_reference(case, device):
    if device.type == "cuda" and (case.layout in ("numpy", "pil") or case.subject == "loader"):
        pytest.skip("runs on the CPU only")
    unchecked = (contest.COPY, contest.COLOR_JITTER, contest.UNAUGMENTED)
    for contender in BUILDERS[case.subject](replace(case, device=device.type)).contenders:
        if contender.name not in unchecked:
            contender.check()
        if case.subject != "loader":
            contender.call()


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_the_peers_draw_from_our_distributions(preset):
    ours = draws.from_params(PhysAug(preset).sample(20_000))
    levels = np.linspace(0.05, 0.95, 19)
    for name, wanted, drawn in zip(
        ours._fields, ours, draws.draw(preset, 20_000, 3, CPU), strict=True
    ):
        assert drawn.shape == wanted.shape
        slack = 1e-6 * np.abs(wanted).max()  # ours are float32
        quantiles = np.quantile(drawn, levels, axis=0)
        assert (quantiles >= np.quantile(wanted, levels - 0.025, axis=0) - slack).all(), name
        assert (quantiles <= np.quantile(wanted, levels + 0.025, axis=0) + slack).all(), name


@pytest.mark.usefixtures("_uncompiled")
def test_the_peers_noise_is_as_strong_as_ours():
    case = Case("transform", (96, 96), "float32", "channels_last", preset="paper")
    images, params = batch_for(case), PhysAug("paper").sample(1)
    calm = reference.physaug(images, replace(params, strength=0.0))
    ours = float((reference.physaug(images, params) - calm).std())
    tables = draws.tables(draws.from_params(params), draws.axes(*case.size, CPU), masked=False)
    for peer in peers(case, Levels.of(images.dtype, CPU)):
        first, second = torch.empty_like(images), torch.empty_like(images)
        for out in (first, second):
            peer.augment(out, images, tables, peer.levels, torch.randn)
        assert float((first - second).std()) / 2**0.5 == pytest.approx(ours, rel=0.05), peer.name


@pytest.mark.parametrize(
    ("dtype", "spoil"),
    [
        (torch.uint8, lambda image: image + 1),
        (torch.uint8, lambda image: image.index_put((torch.tensor(0),) * 4, image.new_tensor(3))),
        (torch.float32, lambda image: image + 3e-4),
        (torch.float32, lambda image: image * torch.nan),
        (torch.float32, lambda image: image.double()),
        (torch.float32, lambda image: image[:, :1]),
        (torch.float32, lambda image: image.contiguous(memory_format=torch.channels_last)),
    ],
)
def test_the_check_refuses_a_wrong_output(dtype, spoil):
    expected = torch.ones(1, 3, 20, 20, dtype=dtype)
    contest.require_close(expected.clone(), expected)
    with pytest.raises(AssertionError):
        contest.require_close(spoil(expected), expected)


def test_peak_memory_sees_a_temporary():
    peak = memory.peak_bytes(lambda: torch.ones(40_000_000, dtype=torch.uint8).max(), "cpu")
    if peak is None:
        pytest.skip("needs glibc and /proc")
    assert 35e6 < peak < 50e6


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_cases_have_their_own_names(device):
    names = [case.name for case in catalog.everything(device)]
    assert len(set(names)) == len(names)


def row(case, others, ours=1.0, **fields):
    seconds = {label: ms / 1000 for label, ms in {"ours": ours, **others}.items()}
    return Row(case, seconds, read=3_000_000, written=1_000_000, **fields)


def run(*rows, level="avx512", hardware="Some CPU"):
    machine = {"hardware": hardware, "level": level, "versions": {"torch": "9.9"}}
    return Run({**machine, "keeps_freed_memory": True}, list(rows))


@pytest.mark.parametrize(
    ("case", "level", "others", "bounds"),
    [
        (Case("transform", HD), "avx512", {"OpenCV": 4}, [(5, False)]),
        (Case("transform", HD), "avx2", {"OpenCV": 4}, [(3, True)]),
        (Case("transform", (416, 416)), "avx512", {"OpenCV": 2.5}, [(3, False)]),
        (Case("transform", HD, "float32"), "avx512", {"OpenCV": 2.5}, [(2, True)]),
        (Case("blend", (32, 32)), "avx512", {"eager torch": 0.9}, [(1, False)]),
        (Case("transform", (32, 32)), "avx512", {"ColorJitter": 0.5}, [(1, False)]),
        (Case("physaug", HD), "avx512", {contest.ONE_THREAD: 1.8}, [(1.7, True)]),
        (Case("physaug", HD), "avx512", {contest.TENTH: 0.08}, [(12, False)]),
        (Case("filter", HD, variant="fft"), "avx512", {"torch.fft": 1}, [(0.95, True)]),
        (
            Case("filter", HD),
            "avx2",
            {"OpenCV": 1, contest.DIRECT: 1, contest.FFT: 2},
            [(2, False)],
        ),
        (Case("loader", HD), "avx512", {"OpenCV": 1}, []),
        (Case("waves", HD, device="cuda"), "avx2", {"copy": 0.7}, [(0.8, False)]),
        (
            Case("transform", (1024, 2048), batch=8, device="cuda"),
            "avx2",
            {"copy": 0.4, "torch.compile: a": 9, "torch.compile: b": 1.5, "CuPy": 9},
            [(0.12, False), (2, False), (3, True), (2, True)],
        ),
    ],
)
def test_targets(case, level, others, bounds):
    found = verdicts(row(case, others), run(level=level, hardware="NVIDIA H100"))
    assert [(verdict.bound, verdict.met) for verdict in found] == bounds


def test_the_report_on_made_up_times():
    times = {"copy": 0.1, "OpenCV": 16, "torch.compile: a": 12, "torch.compile: b": 14}
    extra = {"ours": 100_000, "torch.compile: a": 9_000_000}
    good = row(
        Case("transform", HD, layout="channels_last"),
        {**times, contest.CANVAS: 3},
        2,
        extra_bytes=extra,
    )
    bad = row(Case("blend", HD), {"copy": 0.5, "OpenCV": 1.5}, failed=["eager torch"])
    free = row(Case("command", HD), {contest.UNAUGMENTED: 0.8})
    made_up = run(free, good, bad)
    assert worst_first(made_up) == [bad, good, free]

    text, short = report.full(made_up), report.headline(made_up)
    figures = "| transform-720x1280-uint8-channels_last | 2 | 2 | 20 | torch.compile: a | 12 | 6× |"
    assert f"{figures} 0.1 / 9.0 | 6× the best peer's speed (≥ 5): met |" in text
    assert "**eager torch failed its check**; 1.5× the best peer's speed (≥ 2): **missed**" in text
    assert "1.25× the time with no augmentation" in text
    assert "1 of 2 targets met" in text
    assert text.index("| blend-") < text.index("| transform-") < text.index("| command-")
    assert short.startswith("Some CPU. torch 9.9.")
    assert short.endswith(f"--- |\n{figures}\n")


def test_the_command_runs_a_case_and_reports_it(tmp_path):
    name = "filter-fft-k15-720x1280-float32-channels_first"  # it has no peer to compile
    command = [sys.executable, "-m", "benchmarks", "--only", name, "--out", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parent.parent, check=True)
    (measured,) = Run.load(tmp_path / "cpu-partial.json").rows
    (stored,) = json.loads((tmp_path / "cpu-partial.json").read_text())["benchmarks"]
    assert stored["stats"]["median"] == pytest.approx(measured.ours)  # ours alone, not the round
    assert name in (tmp_path / "cpu-partial.md").read_text(encoding="utf-8")
    if importlib.util.find_spec("matplotlib"):
        assert (tmp_path / "cpu-partial.png").read_bytes().startswith(b"\x89PNG")
