"""`python -m benchmarks`: runs the suite in a new process, then writes the tables and the plot."""

from __future__ import annotations

import argparse
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.levels import LEVELS


def parse(arguments: list[str] | None) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Times physaug_cuda against its peers. A missed target is reported, but only "
        "a wrong output or an error fails the run.",
        epilog="Other options go to pytest: --collect-only lists the cases.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="only the headline cases")
    add("-k", "--only", metavar="WORDS", help="cases by name, as in 'transform and 720x1280'")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--cpu", choices=LEVELS, help="hold ours and every peer to these x86 instructions")
    add("--out", type=Path, default=Path("benchmark-results"), metavar="DIR")
    return parser.parse_known_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    options, for_pytest = parse(arguments)
    if importlib.util.find_spec("pytest_benchmark") is None:
        sys.exit('The benchmarks need pytest-benchmark. Run `pip install ".[bench]"`.')
    options.out.mkdir(parents=True, exist_ok=True)
    # Named for the run, so that a trial does not replace the full results.
    parts = options.device, options.cpu, options.quick and "quick", options.only and "partial"
    stem = options.out / "-".join(filter(None, parts))
    results = stem.with_suffix(".json")

    command = [sys.executable, "-m", "pytest", str(Path(__file__).with_name("suite.py")), "-v"]
    command += ["--device", options.device, f"--benchmark-json={results}", "--benchmark-quiet"]
    command += ["--quick"] * options.quick + ["-k", options.only or "", *for_pytest]
    # NumPy's BLAS is not used for the work, and its idle threads would spin.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", **LEVELS.get(options.cpu, {})}
    environment.pop("PYTEST_XDIST_WORKER", None)  # or pytest-benchmark would time nothing
    before = _modified(results)
    status = subprocess.run(command, env=environment, check=False).returncode
    if _modified(results) != before and results.stat().st_size:  # or nothing was timed
        write_reports(results)
    return status


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def write_reports(results: Path) -> None:
    from benchmarks import report  # these import torch, which --help should not wait for
    from benchmarks.results import Run

    run = Run.load(results)
    table = results.with_suffix(".md")
    table.write_text(text := report.full(run), encoding="utf-8")
    short = results.with_name(f"{results.stem}-headline.md")
    short.write_text(report.headline(run), encoding="utf-8")
    written = [results, table, short]
    if importlib.util.find_spec("matplotlib") and run.rows:
        from benchmarks import plot

        written.append(results.with_suffix(".png"))
        plot.save(run, written[-1])
    print(f"\n{text}\nWrote {', '.join(map(str, written))}")


if __name__ == "__main__":
    sys.exit(main())
