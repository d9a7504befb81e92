"""Writes miniature data sets."""

import json
import re
from collections import Counter

from PIL import ExifTags, Image

HEIGHT, WIDTH = 40, 60
ROW = "0 0.5 0.5 0.5 0.5\n"  # the box below, in YOLO's terms
BOX = [15, 10, 45, 30]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def photo(path, height=HEIGHT, width=WIDTH, orientation=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.ImageDescription] = ascii(str(path))  # equal bytes would be a leak
    Image.linear_gradient("L").resize((width, height)).convert("RGB").save(path, exif=exif)
    return path


def voc_object(name="cat", corners=(16, 11, 45, 30), extra=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<object>{extra}<name>{name}</name><bndbox>{box}</bndbox></object>"


def voc_xml(*objects, size=(HEIGHT, WIDTH)):
    """The size is on line 2, and the objects follow from line 3."""
    head = size and f"<size><height>{size[0]}</height><width>{size[1]}</width></size>"
    return "\n".join(["<annotation>", head or "", *objects, "</annotation>"])


def voc_sample(root, name, *objects, **options):
    photo(root / "JPEGImages" / f"{name}.jpg")
    return write(root / "Annotations" / f"{name}.xml", voc_xml(*objects, **options))


def yolo_sample(images, name, rows=ROW, labels=None):
    photo(images / f"{name}.jpg")
    return write((labels or images) / f"{name}.txt", rows)


def coco_file(files=("a.jpg",), categories=((1, "cat"),)):
    """One box on each image, of the first category."""
    return {
        "images": [
            {"id": at, "file_name": name, "height": HEIGHT, "width": WIDTH}
            for at, name in enumerate(files)
        ],
        "annotations": [
            {"id": at, "image_id": at, "category_id": categories[0][0], "bbox": [15, 10, 30, 20]}
            for at in range(len(files))
        ],
        "categories": [{"id": key, "name": name} for key, name in categories],
    }


def names(dataset):
    return {split: [x.name for x in samples] for split, samples in dataset.splits.items()}


def kinds(dataset):
    return dict(Counter(problem.kind for problem in dataset.problems))


def expand(pattern):
    """As a shell expands `a/{b,c}`."""
    if not (found := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    start, end = pattern[: found.start()], pattern[found.end() :]
    return [x for option in found[1].split(",") for x in expand(start + option + end)]


def lay_out(root, *parts):
    """Each part is a map of files' contents, or paths of images and labels that hold `BOX`."""
    usual = {".xml": voc_xml(voc_object()), ".txt": ROW}
    for part in parts:
        files = dict.fromkeys(part.split()) if isinstance(part, str) else part
        for pattern, content in files.items():
            for path in (root / x for x in expand(pattern)):
                if content is None and path.suffix not in usual:
                    photo(path)
                else:
                    write(path, usual[path.suffix] if content is None else content)
    return root


def places(dataset):
    """Of the problems, whatever their kinds."""
    return sorted(x for found in dataset.problem_places().values() for x in found)
