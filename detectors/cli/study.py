"""`physaug-detect study`."""

from pathlib import Path
from typing import Any

from detectors.cli.messages import report_failures
from physaug_cuda.io import InputError, printable


def study(
    file: str,
    out: str | None = None,
    arms: list[str] | None = None,
    seeds: list[int] | None = None,
    jobs: int = 1,
    stored: str | None = None,
    cache: str | None = None,
    baseline: str | None = None,
    report_only: bool = False,
    *,
    settings: dict[str, Any],
) -> int:
    """Trains and tests each arm with each seed, and compares them. Run again, it resumes.

    Each setting below, such as --data, replaces that value in every arm.

    Args:
        file: A study's YAML file, or the name of a shipped one, such as dwd, cityscapes or urpc.
        out: The study's folder.
        arms: Runs only these. The report covers every finished cell.
        seeds: Runs only these.
        jobs: Cells that run at once, sharing the cores and taking the GPUs in turn.
        stored: Reads the corruptions from `<corruption>/<severity>/` in this folder.
        cache: Where they are written otherwise. Studies can share it. By default in --out.
        baseline: The arm that the others are compared with, in place of the file's.
        report_only: Runs nothing, and needs only `results` in --out.
        settings: Replace the file's.
    """
    from detectors.study.comparison import compare
    from detectors.study.plan import load_study
    from detectors.study.report import write_report
    from detectors.study.results import Folder
    from detectors.study.tables import as_text

    plan, failures = load_study(file, settings), {}
    if out is None:
        raise InputError("study needs --out, the folder for its runs and results")
    if baseline:
        plan = plan.against(baseline)
    if report_only and (arms or seeds):
        raise InputError("--arms and --seeds choose what is run. A report covers all results.")
    if not report_only:
        from detectors.study.runner import run_study

        failures = run_study(
            plan, out, arms=arms or (), seeds=seeds or (), jobs=jobs, stored=stored, cache=cache
        )
    if not failures or any(Folder(Path(out)).result(cell).exists() for cell in plan.cells()):
        found = compare(plan, out)
        print(as_text(found), end="\n\n", flush=True)
        print(printable(f"Wrote {', '.join(write_report(found, Path(out)))} to {out}"))
    return report_failures([f"{name} failed: {why}" for name, why in failures.items()])
