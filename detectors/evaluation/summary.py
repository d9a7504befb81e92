"""The means over test conditions that the papers report."""

from collections.abc import Iterable, Sequence
from typing import Any

from detectors.evaluation.corruptions import COMMON, SEVERITIES, TUNING
from detectors.evaluation.metrics import Scores, mean_scores

Report = dict[str, Any]

MEASURES = {
    "clean": "clean",
    "domain_mpc": "mPC over domains",
    "water_seen": "seen water types",
    "water_1_to_7": "water types 1 to 7",
    "water_8": "water type 8",
    "corruption_mpc": "mPC",
    "tuning_mpc": "tuning mPC",
}


def below(scores: dict[str, Scores], prefix: str) -> dict[str, Scores]:
    """The entries `prefix/x`, by x."""
    start = f"{prefix}/"
    return {key.removeprefix(start): row for key, row in scores.items() if key.startswith(start)}


def summarise(conditions: dict[str, Scores], metric: str, seen: Sequence[int]) -> Report:
    """`means` of every metric, a `summary` of one, and `standard_mpc` for all of the 15 × 5."""
    means: dict[str, Scores] = {}

    def average(name: str, rows: Iterable[Scores | None]) -> None:
        if tested := [row for row in rows if row]:
            means[name] = mean_scores(tested)

    average("domain_mpc", below(conditions, "domain").values())
    average("water_seen", (conditions.get(f"water/{number}") for number in seen))
    average("water_1_to_7", (conditions.get(f"water/{number}") for number in range(1, 8)))
    average("water_8", [conditions.get("water/8")])
    for name in COMMON + TUNING:
        average(f"corruption/{name}", below(conditions, f"corruption/{name}").values())
    average("corruption_mpc", (means.get(f"corruption/{name}") for name in COMMON))
    average("tuning_mpc", (means.get(f"corruption/{name}") for name in TUNING))

    clean = conditions["clean"][metric]
    summary = {"clean": clean}
    for name, row in means.items():
        if "/" not in name:
            summary[name] = row[metric]
        if name.endswith("_mpc"):
            known = clean and row[metric] is not None
            summary[f"relative_{name}"] = row[metric] / clean if known else None
    standard = all(f"corruption/{name}/{s}" in conditions for name in COMMON for s in SEVERITIES)
    return {"summary": summary, "standard_mpc": standard, "means": means}


def corruption_grid(report: Report) -> tuple[list[str], dict[str, list[float | None]]]:
    """The severities, and for each corruption the headline metric at each and then their mean."""
    severities, grid = [], {}
    for name, mean in below(report["means"], "corruption").items():
        rows = below(report["conditions"], f"corruption/{name}")
        severities = list(rows)
        grid[name] = [row[report["metric"]] for row in (*rows.values(), mean)]
    return severities, grid


def mpc_title(report: Report, name: str) -> str:
    """Says what was averaged, so that a subset is not taken for the standard figure."""
    if name == "domain_mpc":
        return f"mPC over {len(below(report['conditions'], 'domain'))} domains"
    severities, grid = corruption_grid(report)
    if name == "tuning_mpc":
        return f"mPC over {len(grid.keys() & TUNING)} × {len(severities)} tuning corruptions"
    title = f"mPC over {len(grid.keys() & COMMON)} × {len(severities)} corruptions"
    return title if report["standard_mpc"] else f"{title} (a subset, not the standard 15 × 5)"


def water_title(report: Report, number: str) -> str:
    return f"type {number}" + ("" if int(number) in report["seen_water_types"] else " (unseen)")
