"""COCO folders of coloured squares, and a detector that finds them by their colour."""

import json

import numpy as np
from PIL import Image

from detectors import Model

CLASSES = ("red", "green", "blue")


def write_scenes(folder, count=4, light=250, classes=CLASSES, attributes=lambda at: {}):
    """A square in each channel that has a class. Each image is a level darker than the last."""
    folder.mkdir(parents=True)
    images, boxes = [], []
    for at in range(count):
        pixels = np.zeros((48, 64, 3), np.uint8)
        for channel in (x for x, name in enumerate(classes) if name):
            pixels[at : at + 12, 20 * channel : 20 * channel + 12, channel] = light - at
            place = {"image_id": at, "category_id": channel, "bbox": [20 * channel, at, 12, 12]}
            boxes.append({"id": len(boxes), **place})
        Image.fromarray(pixels).save(folder / f"{at}.png")
        images.append({"id": at, "file_name": f"{at}.png", "attributes": attributes(at)})
    categories = [{"id": at, "name": name} for at, name in enumerate(classes) if name]
    labels = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(labels))
    return folder


def find_squares(pixels, least=100):
    found = []
    for channel in range(3):
        rows, columns = np.nonzero(pixels[..., channel] >= least)
        if len(rows):
            corners = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            found.append((corners, pixels[..., channel].max() / 255, channel))
    return [[x[at] for x in found] for at in range(3)]


find_squares.classes = CLASSES


def finder(least=100, classes=CLASSES, **options):
    return Model(lambda x: find_squares(x, least), classes, **{"name": f"from {least}"} | options)
