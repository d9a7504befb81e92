"""Finds images by their names in a folder that lies elsewhere than their labels."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from detectors.data.inventory import ONE_IMAGES_LABEL, Inventory
from detectors.data.layout import meaning, parts_of, split_in, split_named
from detectors.files.reading import peek
from physaug_cuda.io import InputError

_PROBES = 20  # files of a folder that are asked whether it holds labels


class Elsewhere:
    """The folder is not listed until a data set turns out to have no images of its own."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"--images must be a folder, but there is none at {folder}")
        self.folder = folder
        self._below = cache(lambda x: meaning(x.relative_to(folder)))

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files, found = Inventory(self.folder), defaultdict(list)
        files.add(self.folder)
        for path in files.images:
            found[path.stem].append(path)
        return found

    def find(self, names: Iterable[str], source: Path) -> list[Path | None]:
        """For the paths that one index file writes, or that one folder of labels implies."""
        hints = meaning(Path(source.stem)) or meaning(Path(source.parent.name))
        told, split = cache(meaning), split_in(source.stem) or _split_of(source.parent)
        found, claims = [], dict[Path, str]()
        for name in names:
            written = Path(*parts_of(name))
            image = self._nearest(written, told(written.parent), hints, split)
            if image and (other := claims.setdefault(image, name)) != name:
                raise InputError(f"{source}: {other} and {name} are both a match for {image}")
            found.append(image)
        return found

    def _nearest(
        self, written: Path, told: frozenset[str], hints: frozenset[str], split: str | None
    ) -> Path | None:
        """`night/1.jpg` is not `day/1.jpg`, and the labels of `val` are not for `train`."""
        split = _split_of(written.parent) or split
        allowed = {"train", "val"} if split == "trainval" else {split or ""}
        wanted, merits = {*told, *hints, split}, {}
        for image in self._by_stem.get(written.stem, ()):
            own = self._below(image.parent)
            splits = own & {"train", "val", "test"}
            if not (told and own and told.isdisjoint(own)) and (not split or splits <= allowed):
                merits[image] = len(own & wanted), own <= wanted, image.name == written.name
        best = [x for x in merits if merits[x] == max(merits.values())]
        if len(best) > 1:
            raise InputError(
                f"{best[0]} and {best[1]} are both a match for {written}. "
                "Give --images a folder that holds only one of them."
            )
        return best[0] if best else None

    def lend(self, files: Inventory) -> None:
        """Gives each label file a stand-in beside it, so that readers find a usual layout."""
        stems, kinds = {x.stem for x in files.images}, []
        for suffix in (".xml", ".txt", ".json"):
            folders = files.by_folder(suffix).values()
            kinds.append([x for own in folders if any(map(_is_label, own[:_PROBES])) for x in own])
        if any(x.stem in stems for labels in kinds for x in labels):
            return
        kinds = [[x for x in labels if x.stem in self._by_stem] for labels in kinds]
        # As among a set's own files, VOC comes first unless it labels far fewer images.
        labels = next(x for x in kinds if 2 * len(x) >= max(map(len, kinds)))
        names = [x.relative_to(files.root) for x in labels]
        for name, image in zip(names, self.find(map(str, names), files.root), strict=True):
            if image:  # where the labels are not divided into splits, the images may be
                split = "" if _split_of(name.parent) else _split_of(image.parent) or ""
                files.stand_ins[files.root / name.parent / split / image.name] = image
        files.images += files.stand_ins


@cache
def _split_of(folder: Path) -> str | None:
    """Of `val`, and of `val/images`. Folders further up are no part of the data set."""
    return split_named(folder.name) or split_named(folder.parent.name)


def _is_label(path: Path) -> bool:
    start = peek(path, 4096)
    return '"objects"' in start or bool(ONE_IMAGES_LABEL.search(start))
