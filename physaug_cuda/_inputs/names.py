"""Refuses a name that is not known, with the one that may have been meant."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable


def require_known(
    names: Iterable[str], known: Collection[str], complaint: str, others: Iterable[str] = ()
) -> None:
    """`others` belong elsewhere in the same call, and may have been meant too."""
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), {*known, *others} - {name}, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            raise TypeError(f"{complaint} {name!r}. {hint}")
