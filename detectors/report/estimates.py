"""Scores with their intervals, as text and as a table of several models."""

from collections.abc import Iterable, Mapping
from typing import TypedDict


class Estimate(TypedDict, total=False):
    value: float
    low: float | None
    high: float | None
    sd: float | None  # over the seeds of a study


Estimates = dict[str, dict[str, Estimate]]  # by condition and class, where "" is all classes


def points(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}"


def span(low: float | None, high: float | None, sign: str = "") -> str:
    return "" if low is None or high is None else f"{points(low, sign)} to {points(high, sign)}"


def with_interval(estimate: Estimate | None, sign: str = "") -> str:
    if not estimate:
        return "-"
    between = span(estimate["low"], estimate["high"], sign)
    return points(estimate["value"], sign) + f" ({between})" * bool(between)


def estimate_table(
    title: str,
    rows: Iterable[tuple[str, str]],
    scores: Mapping[str, Estimates],
    differences: Mapping[str, Estimates],
) -> list[list[str]]:
    """Of the means over classes. `rows` are conditions with their titles, and the rest by model."""
    table = [[title, "model", "score (95% interval)", "difference (95% interval)"]]
    for row, label in rows:
        for at, model in enumerate(scores):
            score, gain = (x.get(model, {}).get(row, {}).get("") for x in (scores, differences))
            table.append([label * (not at), model, with_interval(score), with_interval(gain, "+")])
    return table if len(scores) > 1 else [line[::2] for line in table]
