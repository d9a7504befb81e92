"""Water from style photos: the engines that match an image's statistics to a photo's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from detectors.data.images import list_images, read_image
from detectors.water.types import TYPES
from detectors.water.wct2 import load_wct2
from detectors.water.whitening import measure, recolour
from physaug_cuda.io import InputError

_LONG_SIDE = 512  # of a style photo. More pixels cost WCT2 gigabytes, and tell it no more.


class PhotoEngine(ABC):
    """Draws nothing, so the seed is not used."""

    recipe = ""

    def __init__(self, photos: Sequence[Path]) -> None:
        self.names = tuple(path.stem for path in photos)

    def __call__(self, image: Tensor, water_type: int, seed: int) -> Tensor:
        result = self.restyle(F.to_dtype(image, torch.float32, scale=True), water_type).clamp(0, 1)
        if not image.is_floating_point():
            result = (result * torch.iinfo(image.dtype).max).round()
        return torch.empty_like(image).copy_(result)

    @abstractmethod
    def restyle(self, image: Tensor, water_type: int) -> Tensor:
        """From and to float32 on the 0..1 scale."""


class Colour(PhotoEngine):
    ridge = (8 / 255) ** 2  # above JPEG's noise, which would else become the style's colours

    def __init__(self, photos: Sequence[Path]) -> None:
        super().__init__(photos)
        self._styles = [measure(_read_photo(path), self.ridge) for path in photos]

    def restyle(self, image: Tensor, water_type: int) -> Tensor:
        return recolour(image, self._styles[water_type - 1], self.ridge)


class Wct2(PhotoEngine):
    def __init__(self, photos: Sequence[Path], weights: Path) -> None:
        super().__init__(photos)
        self._network = load_wct2(weights)
        self._styles = [self._network.measure(_read_photo(path)) for path in photos]

    def restyle(self, image: Tensor, water_type: int) -> Tensor:
        return self._network.to(image.device).transfer(image, self._styles[water_type - 1])


def find_photos(styles: Sequence[str | Path]) -> tuple[Path, ...]:
    """Eight files as they are given, or one folder's in the order of their names."""
    photos = [Path(style).absolute() for style in styles]
    for path in photos:
        if not path.exists():
            raise InputError(f"cannot read the style {path}: no such file or folder")
    found = "but got"
    if len(photos) == 1 and photos[0].is_dir():
        photos, found = list_images(photos[0]), f"but {photos[0]} holds"
    if len(photos) != len(TYPES):
        raise InputError(
            f"the styles must be {len(TYPES)} photos, one for each water type, {found} "
            f"{len(photos)}. Name eight files in the order of their types, or a folder of eight."
        )
    return tuple(photos)


def _read_photo(path: Path) -> Tensor:
    photo = Image.fromarray(read_image(path))
    photo.thumbnail((_LONG_SIDE, _LONG_SIDE))
    return F.pil_to_tensor(photo) / 255
