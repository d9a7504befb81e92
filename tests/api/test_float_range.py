"""Floats may overshoot as resampling makes them, and not as normalising does."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import interpolate
from torchvision.transforms.functional import to_tensor

from physaug_cuda import PhysAug, map_images

AUG = PhysAug()


def is_accepted(image, call=AUG):
    try:
        call(image)
    except ValueError:
        return False
    return True


def resampled(grey):
    cv2 = pytest.importorskip("cv2")
    turn = cv2.getRotationMatrix2D((20, 20), 17, 1)
    yield Image.fromarray(grey).rotate(17, Image.Resampling.BICUBIC)
    yield cv2.warpAffine(grey, turn, grey.shape[::-1], flags=cv2.INTER_LANCZOS4)
    for scale in (0.4, 0.8, 1.3, 2):
        size = [int(side * scale) for side in grey.shape]
        yield interpolate(torch.from_numpy(grey)[None, None], size, mode="bicubic")
        yield Image.fromarray(grey).resize(size[::-1], Image.Resampling.LANCZOS)
        yield cv2.resize(grey, size[::-1], interpolation=cv2.INTER_LANCZOS4)


def test_hard_edges_are_accepted_after_any_resampling():
    shapes = np.zeros((64, 64), np.float32)
    shapes[20:40, 20:40] = shapes[:, 54:56] = 1
    images = [*resampled(shapes), *resampled(1 - shapes)]
    assert min(np.asarray(image).min() for image in images) < -0.2
    assert all(map(is_accepted, images))


def test_the_worst_that_pillows_bicubic_resize_can_do_is_accepted():
    signs = np.array([-1, 1, 1, -1])
    pattern = np.tile(np.outer(signs, signs) < 0, (4, 4)).astype(np.float32)
    image = Image.fromarray(pattern).resize(
        (11, 11), Image.Resampling.BICUBIC, (2.5, 2.5, 13.5, 13.5)
    )
    assert np.asarray(image).min() == pytest.approx(-9 / 32)
    assert is_accepted(image)


@pytest.mark.parametrize("value", [-0.3, -0.28, 1.5, 1.51, float("nan")])
def test_a_function_of_ones_own_has_the_same_range(value):
    image = torch.full((3, 4, 4), 0.5)
    image[1, 2, 3] = value
    own = is_accepted(image, lambda x: map_images(int, lambda colours, _: colours, x))
    assert own == is_accepted(image) == (value in (-0.28, 1.5))


def test_real_photos_are_accepted_resampled_and_mostly_refused_normalised(data):
    files = sorted((data / "bccd" / "JPEGImages").glob("*.jpg"))[:60]
    cells = [to_tensor(Image.open(file)) for file in files]
    roads = [to_tensor(Image.open(file)) for file in (data / "road").glob("*.jpg")]
    for photo in cells[:3] + roads:
        assert all(map(is_accepted, resampled(photo[1].numpy())))
    assert not any(is_accepted((photo - 0.45) / 0.225) for photo in cells + roads)
    assert not any(is_accepted(photo * 2 - 1) for photo in roads)
    # Some of these pale photos have no dark pixel. A run stops at the first that has one.
    assert sum(is_accepted(photo * 2 - 1) for photo in cells) < len(cells) / 2
