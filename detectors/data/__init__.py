"""Opens a data set with the reader that it needs. Needs no torch."""

import os
from collections.abc import Sequence
from pathlib import Path

from detectors.data import bdd, cityscapes, coco, kitti, toy, urpc, voc, yolo
from detectors.data.elsewhere import Elsewhere
from detectors.data.images import ELSEWHERE
from detectors.data.index import Index
from detectors.data.inventory import ONE_IMAGES_LABEL, Inventory
from detectors.data.layout import IMAGE_FOLDERS, USUAL
from detectors.data.records import Dataset
from detectors.data.yolo_names import INDEX_SUFFIXES, find_indexes
from detectors.files.reading import peek
from physaug_cuda.io import InputError


def open_dataset(source: str | Path, images: str | Path | None = None) -> Dataset:
    """Indexes a data set's folder or index file. The string `toy` gives a generated set.

    Labels that have no images of their own find them in the folder `images`.
    """
    elsewhere = None if images is None else Elsewhere(_absolute(images))
    path = _absolute(toy.cached() if source == "toy" else source)
    try:
        dataset = (_read_folder if path.is_dir() else _read_file)(path, elsewhere)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or source}: {error.strerror}") from None
    if not dataset.splits:
        formats = "VOC, YOLO, COCO, Cityscapes, BDD100K or KITTI"
        advice = f"It needs images with labels in the format of {formats}. {ELSEWHERE}"
        found = "".join(f". {line}" for line in dataset.problem_summary())
        raise InputError(f"found no data set in {path}. {advice}{found}")
    # COCO's and VOC's labels give their images' sizes, and so can be inspected without them.
    paths = [x.path for samples in dataset.splits.values() for x in samples]
    if (elsewhere or dataset.format == "bdd100k") and not any(map(os.path.exists, paths)):
        place = f" in --images {elsewhere.folder}" if elsewhere else f". {ELSEWHERE}"
        raise InputError(f"found no image of {path}, such as {paths[0].name}{place}")
    return dataset


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _listed(root: Path, elsewhere: Elsewhere | None) -> Index:
    index = Index(root, elsewhere)
    index.files.add(root)
    if elsewhere:
        elsewhere.lend(index.files)
    return index


def _read_folder(root: Path, elsewhere: Elsewhere | None) -> Dataset:
    """The more particular layout comes first: DWD is also VOC, and URPC is also YOLO."""
    index = _listed(root, elsewhere)
    files = index.files
    if lists := voc.find_dwd_lists(index):
        return voc.read_dwd(index, lists)
    if paths := cityscapes.find_files(index):
        return cityscapes.read(index, paths)
    if top := urpc.find_root(index):
        return urpc.read(index, top)
    indexes = find_indexes(index)
    suffix, is_sure = _label_suffix(files, (".txt", ".xml") if indexes else (".xml", ".txt"))
    by_split, by_image = ([], []) if is_sure else bdd.find_files(index)
    if not is_sure and (paths := coco.find_files(index, {*by_split, *by_image})):
        return index.dataset("coco", coco.read(index, paths))
    if by_split or by_image:
        return bdd.read(index, by_split, by_image)
    if suffix == ".xml" or (not suffix and any(map(voc.is_annotation, files.of(".xml")))):
        return urpc.voc_dataset(index, voc.read(index, files.images))
    if paths := kitti.find_labels(index):
        return kitti.read(index, paths)
    is_yolo = suffix or indexes or yolo.label_folders(root)
    return index.dataset("yolo", yolo.read(index, indexes) if is_yolo else {})


def _label_suffix(files: Inventory, suffixes: Sequence[str]) -> tuple[str | None, bool]:
    """The first that labels most images, and whether it does so from a usual place."""
    stems, folders = {x.stem for x in files.images}, {x.parent for x in files.images}
    found = {x: [y for y in files.of(x) if y.stem in stems] for x in suffixes}
    most = max(map(len, found.values()))
    many = [x for x in suffixes if 2 * len(found[x]) >= most > 0]
    has_usual = any(part.lower() in IMAGE_FOLDERS for x in folders for part in x.parts[-3:])
    for suffix in many:
        for folder, example in {x.parent: x for x in found[suffix]}.items():
            is_usual = has_usual and any(x.lower() in USUAL for x in folder.parts[-3:])
            if (folder in folders or is_usual) and ONE_IMAGES_LABEL.search(peek(example)):
                return suffix, 2 * len(found[suffix]) >= len(stems)
    return next(iter(many), None), False


def _read_file(path: Path, elsewhere: Elsewhere | None) -> Dataset:
    path.stat()  # a misspelt folder is reported as missing, and not as a file of the wrong kind
    suffix, index = path.suffix.lower(), Index(path.parent)
    if suffix == ".json" and path.name.startswith(cityscapes.JSON):
        return cityscapes.read(coco.index_around(path, elsewhere), [path])
    if suffix == ".json" and bdd.is_labels(peek(path)):
        return bdd.read(coco.index_around(path, elsewhere, "labels"), [path])
    if suffix == ".json":
        return coco.read_json(path, elsewhere)
    if elsewhere and (around := _listed(path.parent, elsewhere)).files.stand_ins:
        index = around
    if suffix in INDEX_SUFFIXES:
        return index.dataset("yolo", yolo.read(index, [path]))
    if suffix in (".txt", ".list"):
        return index.dataset("yolo", yolo.read(index, [], [path]))
    raise InputError(
        f"{path} is no index file. Give the data set's folder, a COCO or BDD100K .json, "
        "a YOLO .yaml, or Darknet's .data or .txt."
    )
