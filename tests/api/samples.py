"""The parts that users' samples are made of, and what a transform did to each."""

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors

from tests.support import make_images

SIZE = (12, 16)


def tensor(channels=3, dtype=torch.uint8, size=SIZE):
    return make_images((channels, *size), dtype)


def array(channels=3, dtype=torch.uint8):
    return tensor(channels, dtype).permute(1, 2, 0).squeeze(2).numpy()


def pil(mode="RGB"):
    return Image.fromarray(array()).convert(mode)


def ids(*leading):
    return torch.randint(3, (*leading, *SIZE), dtype=torch.uint8)


def palette_mask():
    mask = Image.fromarray(ids().numpy())
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    return mask


COLOUR_IMAGES = {
    "tensor": tensor,
    "float tensor": lambda: tensor(3, torch.float32),
    "larger tensor": lambda: tensor(size=(20, 9)),
    "array": array,
    "float array": lambda: array(3, torch.float32),
    "RGBA array": lambda: array(4),
    "pil": pil,
    "Image": lambda: tv_tensors.Image(tensor()),
    "Video": lambda: tv_tensors.Video(torch.stack([tensor(), tensor()])),
}
GREY_IMAGES = {
    "grey tensor": lambda: tensor(1),
    "grey array": lambda: array(1),
    "float grey array": lambda: array(1, torch.float32),
    "grey pil": lambda: pil("L"),
    "palette photo": lambda: pil("P"),
}
# Their type, dtype or shape shows that they are not the image.
PLAIN_LABELS = {
    "int": lambda: 3,
    "text": lambda: "cat",
    "class ids": lambda: torch.tensor([1, 2, 3]),
    "scores": lambda: np.random.rand(3),
    "Mask": lambda: tv_tensors.Mask(ids(3)),
    "Boxes": lambda: tv_tensors.BoundingBoxes([[0, 0, 4, 4]], format="XYXY", canvas_size=SIZE),
    "box tensor": lambda: torch.rand(3, 4),
    **{f"{n} boxes": lambda n=n: np.random.rand(n, 4).astype(np.float32) for n in (0, 3, 4, 20)},
    "3 keypoint sets": lambda: torch.rand(3, 17, 3),
    "keypoint array": lambda: np.random.rand(4, 17, 3),
    "int64 mask": lambda: ids(3).long(),
    "flat mask tensor": ids,
    "detection target": lambda: {"masks": ids(3), "keypoints": torch.rand(3, 17, 3), "id": 1},
    "coco annotations": lambda: [{"segmentation": [[1.0, 2.0]], "bbox": np.ones(4)}] * 2,
}
# On their own, these would be grey images.
MAPS = {
    "mask array": lambda: ids().numpy(),
    "mask tensor": lambda: ids(1),
    "grey pil mask": lambda: Image.fromarray(ids().numpy()),
    "palette mask": palette_mask,
    "depth array": lambda: array(1, torch.float32),
    "depth tensor": lambda: tensor(1, torch.float32),
    "flow": lambda: tensor(2, torch.float32),
    "5 masks": lambda: ids(5),
}
# And these, colour images.
LOOKALIKES = {
    "coloured pil mask": lambda: palette_mask().convert("RGB"),
    "3 masks": lambda: ids(3),
    "4 masks": lambda: ids(4),
}
IMAGES = COLOUR_IMAGES | GREY_IMAGES
LABELS = PLAIN_LABELS | MAPS | LOOKALIKES


def is_changed(before, after):
    return type(after) is type(before) and not np.array_equal(np.asarray(after), np.asarray(before))


def count_different(images):
    return len({np.asarray(image).tobytes() for image in images})
