"""WCT2 (Yoo et al., 2019): VGG-19 up to conv4_1 and its mirror, with Haar wavelets for pooling.

The layers have the names of the `cat5` checkpoints of github.com/clovaai/WCT2.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from detectors.models.weights import read_tensors, require_tensors
from detectors.water.whitening import Style, measure, recolour
from physaug_cuda.io import InputError

CHECKPOINTS = {"encoder": "wave_encoder_cat5_l4.pth", "decoder": "wave_decoder_cat5_l4.pth"}
_STRIDE = 8
_RIDGE = 1.0  # the authors', on the scale of their features

Visit = Callable[[Tensor], Tensor]  # sees each map whose style is transferred, and may replace it


class Haar(nn.ModuleDict):
    """An orthonormal split of each channel into four bands of half the size."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        taps = {"L": torch.tensor([1.0, 1.0]), "H": torch.tensor([-1.0, 1.0])}
        for name in ("LL", "LH", "HL", "HH"):
            self[name] = band = nn.Conv2d(channels, channels, 2, 2, groups=channels, bias=False)
            band.weight.detach().copy_(taps[name[0]][:, None] * taps[name[1]] / 2)

    def pool(self, features: Tensor) -> list[Tensor]:
        return [band(features) for band in self.values()]

    def unpool(self, bands: Sequence[Tensor]) -> list[Tensor]:
        """Each band at full size. Their sum is what was pooled."""
        return [
            F.conv_transpose2d(x, weight, stride=2, groups=len(weight))
            for x, weight in zip(bands, self.parameters(), strict=True)
        ]


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect")


def _chain(features: Tensor, *layers: nn.Module) -> Tensor:
    for layer in layers:
        features = layer(features).relu_()
    return features


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv0 = nn.Conv2d(3, 3, 1)  # to the colours and the scale that VGG was trained on
        self.conv1_1, self.conv1_2 = _conv(3, 64), _conv(64, 64)
        self.conv2_1, self.conv2_2 = _conv(64, 128), _conv(128, 128)
        self.conv3_1, self.conv3_2 = _conv(128, 256), _conv(256, 256)
        self.conv3_3, self.conv3_4 = _conv(256, 256), _conv(256, 256)
        self.conv4_1 = _conv(256, 512)
        self.pool1, self.pool2, self.pool3 = Haar(64), Haar(128), Haar(256)

    def forward(self, images: Tensor, visit: Visit) -> tuple[Tensor, list[list[Tensor]]]:
        """The last map, and for each pooling its input and its three bands of detail."""
        x, skips = visit(_chain(self.conv0(images), self.conv1_1)), []
        for before, haar, after in (
            ([self.conv1_2], self.pool1, self.conv2_1),
            ([self.conv2_2], self.pool2, self.conv3_1),
            ([self.conv3_2, self.conv3_3, self.conv3_4], self.pool3, self.conv4_1),
        ):
            x = _chain(x, *before)
            smooth, *details = haar.pool(x)
            skips.append([x, *map(visit, details)])
            x = visit(_chain(smooth, after))
        return x, skips


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv4_1, self.conv3_4_2 = _conv(512, 256), _conv(5 * 256, 256)
        self.conv3_3, self.conv3_2 = _conv(256, 256), _conv(256, 256)
        self.conv3_1, self.conv2_2_2 = _conv(256, 128), _conv(5 * 128, 128)
        self.conv2_1, self.conv1_2_2 = _conv(128, 64), _conv(5 * 64, 64)
        self.conv1_1 = _conv(64, 3)
        self.recon_block3, self.recon_block2, self.recon_block1 = Haar(256), Haar(128), Haar(64)

    def forward(self, x: Tensor, skips: list[list[Tensor]], visit: Visit) -> Tensor:
        for before, haar, after in (
            (self.conv4_1, self.recon_block3, [self.conv3_4_2, self.conv3_3, self.conv3_2]),
            (self.conv3_1, self.recon_block2, [self.conv2_2_2]),
            (self.conv2_1, self.recon_block1, [self.conv1_2_2]),
        ):
            unpooled, *details = skips.pop()
            x = torch.cat([*haar.unpool([_chain(x, before), *details]), unpooled], dim=1)
            x = visit(_chain(x, *after))
        return self.conv1_1(x)


class Network(nn.Module):
    """Images are [3, H, W] on the 0..1 scale, of any size."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(), Decoder()

    @torch.no_grad()
    def forward(self, image: Tensor, visit: Visit) -> Tensor:
        _, height, width = image.shape
        # Padded and not cropped, so that no box moves. Reflection needs two cells in the last map.
        below, right = (max(-side % _STRIDE, 2 * _STRIDE - side) for side in (height, width))
        padded = F.pad(image[None], (0, right, 0, below), mode="replicate")
        return self.decoder(*self.encoder(padded, visit), visit)[0, :, :height, :width]

    def measure(self, photo: Tensor) -> list[Style]:
        styles = []

        def record(features: Tensor) -> Tensor:
            styles.append(measure(features[0], _RIDGE))
            return features

        self(photo, record)
        return styles

    def transfer(self, image: Tensor, styles: Sequence[Style]) -> Tensor:
        remaining = iter(styles)

        def apply(features: Tensor) -> Tensor:
            # The layers that follow were trained on no values beyond an image's own.
            return recolour(features[0], next(remaining), _RIDGE).clamp_(*features.aminmax())[None]

        return self(image, apply)


def load_wct2(folder: Path) -> Network:
    with torch.device("meta"):  # a random start would use up the caller's random numbers
        network = Network()
    for part, name in CHECKPOINTS.items():
        path = folder / name
        if not path.is_file():
            raise InputError(
                f"{folder} has no {name}. The wct2 engine needs the folder model_checkpoints of "
                "github.com/clovaai/WCT2."
            )
        module, tensors = network.get_submodule(part), read_tensors(path)
        require_tensors(module.state_dict(), tensors, str(path))
        module.load_state_dict(tensors, strict=False, assign=True)
    return network.float().requires_grad_(False)
