"""Reads the formats in which each image must have a label file of its own."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from detectors.data import subsets
from detectors.data.index import Index
from detectors.data.layout import home, split_names
from detectors.data.pairing import pair
from detectors.data.records import Sample, Splits
from physaug_cuda.io import progress


class LabelFiles:
    """Of `paths` that have no image, those that pass `is_label` stand for a missing one."""

    def __init__(
        self,
        index: Index,
        images: Collection[Path],
        paths: Collection[Path],
        is_label: Callable[[Path], bool] = bool,
    ) -> None:
        self.index, self.real = index, pair(images, paths)
        index.files.read.update(self.real.values())
        folders = {label.parent: image.parent for image, label in self.real.items()}
        spare = (x for x in paths if x not in index.files.read and is_label(x))
        self.labels = {folders.get(x.parent, x.parent) / f"{x.stem}.jpg": x for x in spare}
        self.labels |= self.real
        self.bare = {x.stem for x in images if x not in self.real}

    def find_lists(self) -> dict[str, list[Path]]:
        found = subsets.find_lists(self.index, self.labels)
        names = split_names(found, home((x.parent for x in found), self.index.files.root))
        return {names[source]: paths for source, paths in found.items()}

    def read(
        self,
        parse: Callable[[Index, str, Path, Path], Sample],
        lists: Mapping[str, Sequence[Path]],
        only_listed: bool = False,
    ) -> Splits:
        """`parse` takes a sample's name, its image and its label file."""
        index, labels = self.index, self.labels
        # Annotations alone can still be inspected.
        unlisted = {} if only_listed else self.real or labels
        listed: dict[str, subsets.Named] = {split: {} for split in lists}
        for split, paths in lists.items():
            for name, image, where in subsets.listed(index, paths, labels):
                if image in labels:
                    listed[split][name] = image
                elif subsets.stem_of(name) not in self.bare:  # or else the image itself is reported
                    index.report("listed image is not found (left out)", where)
        splits = subsets.by_folders(unlisted, unlisted, index.files.root, listed)
        index.files.read.update(labels[image] for own in splits.values() for image in own.values())
        sample = cache(lambda name, image: parse(index, name, image, labels[image]))
        return index.read_splits(
            splits, lambda x: [sample(*y) for y in progress(splits[x].items(), f"Reading {x}")]
        )
