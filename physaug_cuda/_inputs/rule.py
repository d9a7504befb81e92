"""The one rule for which parts of a sample are images. docs/api.md states it.

It never changes what could be a label, and never skips what could be an image: it refuses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from physaug_cuda._inputs.batches import batch_indices
from physaug_cuda._inputs.clues import (
    axes,
    could_be_image,
    form_of,
    is_flat_table,
    is_table,
    role_by_name,
    role_by_type,
)
from physaug_cuda._inputs.nests import Path, arrays_in, is_array, replaced
from physaug_cuda._inputs.tensors import colour_count


def change_images(inputs: tuple[Any, ...], change: Callable[[list[Any]], list[Any]]) -> Any:
    """What a transform returns for these arguments. `change` gets images that share a draw."""
    sample = inputs[0] if len(inputs) == 1 else inputs
    if is_array(sample):
        return sample if role_by_type(sample) == "label" else change([sample])[0]
    if type(sample) is list and _are_bare_images(sample):  # the rule's answer, without its search
        return [change([image])[0] for image in sample]
    arrays = arrays_in(sample)
    changed: dict[Path, Any] = {}
    for views in _find_images(sample, arrays):
        changed.update(zip(views, change([arrays[path] for path in views]), strict=True))
    return replaced(sample, changed) if changed else sample


def refuse_labels(images: Sequence[Any]) -> None:
    """For a caller that takes images and nothing else."""
    for image in images:
        if role_by_type(image) == "label":
            raise TypeError(f"a {type(image).__name__} is a label. Pass only the images.")


def _are_bare_images(items: list[Any]) -> bool:
    """Whether all are unmarked images of one kind, and not shaped as a table is."""
    kinds = [_kind(x) if is_array(x) and role_by_type(x) is None else None for x in items]
    first = kinds[0] if kinds else None
    return first is not None and not is_table(items[0]) and all(kind == first for kind in kinds)


def _find_images(sample: Any, arrays: dict[Path, Any]) -> list[list[Path]]:
    """The images' paths, with those that share a draw together."""
    marked, unmarked = _sorted_by_marks(arrays)
    if not marked and all(is_flat_table(arrays[path]) for path in unmarked):
        if any(map(role_by_type, arrays.values())) or (isinstance(sample, list) and not sample):
            return []  # a pipeline may be given labels alone
        if not unmarked:
            raise TypeError(
                f"found no image in this {type(sample).__name__}. It needs a tensor, a NumPy "
                "array or a PIL image that is not named as a label."
            )
    # Of those with no mark, the first is the image, as in torchvision.
    first = (marked or [x for x in unmarked if not is_flat_table(arrays[x])] or unmarked)[0]
    doubtful = [path for path in unmarked if path != first and could_be_image(arrays[path])]
    images = marked or [first]
    if len(images) == 1 and not doubtful:
        return [images]

    indices = batch_indices(sample, [*images, *doubtful])
    if not marked:  # and so is whatever has its place in the other samples of a batch
        places = {path: _place(path, steps) for path, steps in indices.items()}
        images += [path for path in doubtful if places[path] == places[first]]
        doubtful = [path for path in doubtful if places[path] != places[first]]
        require_alike({path: arrays[path] for path in images})

    scenes: dict[Path, list[Path]] = {}
    for path in images:
        scenes.setdefault(_scene(indices[path]), []).append(path)
    for path in doubtful:
        for image in scenes.get(_scene(indices[path]), [first]):
            if _could_be_second_image(arrays[path], arrays[image]):
                raise _ambiguous(image, path)
    return list(scenes.values())


def _sorted_by_marks(arrays: dict[Path, Any]) -> tuple[list[Path], list[Path]]:
    """What its type or its name marks as an image, and what has no mark at all."""
    marked, unmarked = [], []
    for path, value in arrays.items():
        by_type = role_by_type(value)
        if by_type == "label":
            continue
        by_name = role_by_name(path)
        if by_type == "image" and by_name == "label":
            raise ValueError(
                f"cannot tell whether {_spelt(path)} is an image, as its type says, or a label, as "
                "its name says. Wrap a label in tv_tensors.Mask, or give an image another name."
            )
        if "image" in (by_type, by_name) and axes(value) >= 2:
            marked.append(path)
        elif by_name != "label":
            unmarked.append(path)
    return marked, unmarked


def require_alike(images: dict[Path, Any]) -> None:
    """One that differs from the first of its batch may be that image's label."""
    (first, *others), kinds = images, [_kind(image) for image in images.values()]
    for path, kind in zip(others, kinds[1:], strict=True):
        if kind != kinds[0]:
            raise _ambiguous(first, path)


def _kind(image: Any) -> Any:
    if not could_be_image(image):
        return None
    form = form_of(image)
    return len(form.batch), colour_count(form.channels), form.bits, is_table(image)


def _could_be_second_image(value: Any, image: Any) -> bool:
    if not could_be_image(image):
        return True
    form, first = form_of(value), form_of(image)
    if is_table(value) and form.size != first.size:
        return False
    has_channels = (*form.batch, form.channels) != first.batch  # unlike a batch's [N, H, W] masks
    channels = form.channels if has_channels else 1
    if channels in (3, 4):
        return True
    if first.channels >= 3:
        return channels == first.channels
    return form.bits >= first.bits  # a grey image's mask is told only by its coarser values


def _place(path: Path, indices: Path) -> Path:
    return tuple(key for key, index in zip(path, indices, strict=True) if index is None)


def _scene(indices: Path) -> Path:
    return tuple(index for index in indices if index is not None)


def _ambiguous(image: Path, other: Path) -> ValueError:
    return ValueError(
        f"cannot tell whether {_spelt(image)} and {_spelt(other)} are two images, or an image and "
        "its label. Wrap each image in tv_tensors.Image and each label in tv_tensors.Mask, or "
        'name them in a dict: {"image": ..., "image2": ..., "mask": ...}.'
    )


def _spelt(path: Path) -> str:
    return "sample" + "".join(f"[{key!r}]" for key in path)
