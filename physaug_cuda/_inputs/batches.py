"""Tells a sequence of samples, each with its own draw, from the parts of one sample."""

from __future__ import annotations

from typing import Any

from physaug_cuda._inputs.clues import could_be_image, is_flat_table, role_by_type
from physaug_cuda._inputs.nests import SEQUENCES, Path, by_first_step, children, is_array


def batch_indices(node: Any, paths: list[Path], is_paired: bool = False) -> dict[Path, Path]:
    """Each path with only its indices into batches left, and None for its other steps."""
    if paths == [()]:
        return {(): ()}
    parts = children(node)
    # A tuple is one sample, unless it has a twin as in (images, targets).
    is_batch = _is_sequence(node) and (is_paired or not isinstance(node, tuple)) and _is_even(node)
    columns = [] if is_batch else [part for part in parts.values() if _is_sequence(part)]
    lengths = [len(column) for column in columns if _could_be_column(column)]

    found = {}
    for key, tails in by_first_step(paths).items():
        has_twin = _is_sequence(parts[key]) and lengths.count(len(parts[key])) > 1
        for tail, indices in batch_indices(parts[key], tails, has_twin).items():
            found[(key, *tail)] = (key if is_batch else None, *indices)
    return found


def _is_even(items: Any) -> bool:
    """Whether all are of one sort, unlike an image and its target."""
    first, *others = (
        {_sort(part) for part in item} if isinstance(item, SEQUENCES) else _sort(item)
        for item in items
    )
    return all(other == first for other in others)


def _could_be_column(items: Any) -> bool:
    """What a batch has for each sample is text for all or for none, unlike a name and a number."""
    return len({isinstance(item, str) for item in items}) == 1


def _is_sequence(value: Any) -> bool:
    return isinstance(value, SEQUENCES) and not hasattr(value, "_fields")


def _sort(value: Any) -> str:
    if not is_array(value):
        return "other"
    is_label = role_by_type(value) == "label" or not could_be_image(value)
    return "label" if is_label or is_flat_table(value) else "pixels"
