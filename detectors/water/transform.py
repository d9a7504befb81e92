"""Water quality transfer as a torchvision transform."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import v2

from detectors.water.engines import EngineName, load_engine
from detectors.water.types import ORIGINAL, SEEN_TYPES, TYPES
from physaug_cuda import map_images
from physaug_cuda.io import InputError


class WaterTransfer(v2.Transform):
    """Leaves an image as it is, or puts it in one of the water types 1 to 7, in equal shares.

    Args:
        water_type: Always applies this type, of 1 to 8. 0 is the original.
        engine: `optics` needs no files, `colour` needs `styles`, and `wct2` also `weights`.
        styles: Eight photos in the order of their types, or a folder of eight.
        weights: The folder with WCT2's checkpoints.

    It takes the samples that `PhysAug` takes, if their images are RGB or RGBA, in uint8 or floats.
    """

    def __init__(
        self,
        water_type: int | None = None,
        *,
        engine: EngineName = "optics",
        styles: str | Path | Sequence[str | Path] = (),
        weights: str | Path | None = None,
    ) -> None:
        super().__init__()
        if water_type not in (None, ORIGINAL, *TYPES):
            raise InputError(f"a water type is 1 to 8, or 0 for the original, not {water_type!r}")
        self.water_type, self.engine = water_type, engine
        styles = [styles] if isinstance(styles, str | Path) else styles
        self._restyle = load_engine(engine, styles, weights)

    def forward(self, *inputs: Any) -> Any:
        return map_images(self._draw, self._in_water, *inputs)

    def _draw(self) -> tuple[int, int]:
        seed, drawn = divmod(int(torch.randint(2**62, ())), 1 + len(SEEN_TYPES))
        return drawn if self.water_type is None else self.water_type, seed

    def _in_water(self, image: Tensor, draw: tuple[int, int]) -> Tensor:
        if len(image) != 3:
            raise ValueError(f"WaterTransfer needs RGB images, got {len(image)} channel(s)")
        if image.dtype != torch.uint8 and not image.is_floating_point():
            raise TypeError(f"WaterTransfer needs uint8 or floats, got {image.dtype}")
        with torch.autocast(image.device.type, enabled=False):
            return image if draw[0] == ORIGINAL else self._restyle(image, *draw)
