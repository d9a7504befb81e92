"""Tables for a terminal and for Markdown."""

import math
import re
from collections.abc import Sequence

from tabulate import tabulate

from physaug_cuda.io import printable


def align(rows: Sequence[Sequence[str]], style: str = "simple") -> str:
    """The first row is the header. Names go to the left, and the other columns to the right."""
    header, *body = ([*map(literal if style == "pipe" else printable, row)] for row in rows)
    sides = ["left", *["right"] * (len(header) - 1)] if body else None
    return tabulate(body, header, style, disable_numparse=True, colalign=sides)


def literal(text: str) -> str:
    """A name must not become markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def percent(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{100 * value:.1f}"
