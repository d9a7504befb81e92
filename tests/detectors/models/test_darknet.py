"""Weight files, against an interpreter that follows Darknet's yolov3.cfg layer by layer."""

import struct

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from detectors import InputError, load_config
from detectors.models.build import new_detector

# The sizes of the files that Darknet's author published.
BACKBONE_BYTES, DETECTOR_BYTES = 162_482_580, 248_007_048
HEADER = struct.pack("<3iq", 0, 2, 0, 32013312)


class Darknet:
    """Runs the network, drawing each layer's values in the order that they are stored in."""

    def __init__(self, image):
        self.values, self.outputs = [], []
        x, skips = self.convolve(image, 32, 3), []
        for stage, blocks in enumerate((1, 2, 8, 8, 4)):
            x = self.convolve(x, 64 << stage, 3, stride=2)
            for _ in range(blocks):
                x = x + self.convolve(self.convolve(x, 32 << stage, 1), 64 << stage, 3)
            skips.append(x)
        self.features = x
        for width, skip in ((512, None), (256, skips[3]), (128, skips[2])):
            if skip is not None:
                x = self.convolve(x, width, 1).repeat_interleave(2, 2).repeat_interleave(2, 3)
                x = torch.cat([x, skip], 1)
            for size in (1, 3, 1, 3, 1):
                x = self.convolve(x, width * (1 if size == 1 else 2), size)
            wide = self.convolve(x, 2 * width, 3)
            bias, weight = self.draw(255), self.draw(255, 2 * width, 1, 1)
            self.outputs.append(F.conv2d(wide, weight, bias))

    def draw(self, *shape, mean=0.0):
        spread = 0.8 / np.prod(shape[1:]) ** 0.5 if shape[1:] else 0.1
        self.values.append(mean + spread * torch.randn(shape))
        return self.values[-1]

    def convolve(self, x, filters, size, stride=1):
        bias, scale, mean, variance = (
            self.draw(filters, mean=m)[:, None, None] for m in (0, 1) * 2
        )
        x = F.conv2d(x, self.draw(filters, x.shape[1], size, size), None, stride, size // 2)
        x = (x - mean) / (variance + 1e-5).sqrt() * scale + bias
        return torch.where(x > 0, x, 0.1 * x)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    image, path = torch.rand(1, 3, 32, 64), tmp_path_factory.mktemp("darknet") / "yolov3.weights"
    network = Darknet(image)
    with path.open("wb") as file:
        file.write(HEADER)
        for values in network.values:
            values.numpy().tofile(file)
    network.values.clear()
    yield image, network, path
    path.unlink()


def build(classes=5, **settings):
    config = load_config("urpc", {name.replace("_", "."): x for name, x in settings.items()})
    return new_detector(config, list(map(str, range(classes))), torch.empty(0, 2)).eval()


@torch.no_grad()
def test_a_whole_detector(saved):
    image, network, path = saved
    assert path.stat().st_size == DETECTOR_BYTES
    model = build(80, weights=path)
    assert (model.backbone.mean, model.backbone.std) == ((0, 0, 0), (1, 1, 1))
    rows = [x.view(3, 85, -1).permute(2, 0, 1).flatten(0, 1) for x in network.outputs[::-1]]
    actual = model.heads(model.backbone(image))[0]
    torch.testing.assert_close(actual, torch.cat(rows), atol=1e-4, rtol=1e-4)

    fewer = build(5, weights=path).state_dict()
    kept = {name: x for name, x in model.state_dict().items() if ".output." not in name}
    assert all(x.equal(fewer[name]) for name, x in kept.items() if not name.startswith("domain"))


@torch.no_grad()
def test_a_backbone_with_the_old_header(saved, tmp_path):
    image, network, path = saved
    cut = tmp_path / "darknet53.conv.74"
    with path.open("rb") as file:
        cut.write_bytes(struct.pack("<4i", 0, 1, 0, 0) + file.read(BACKBONE_BYTES)[len(HEADER) :])
    features = build(backbone_weights=cut).features(image)[32]
    torch.testing.assert_close(features, network.features, atol=1e-4, rtol=1e-4)
    with pytest.raises(InputError, match="not a whole YOLOv3"):
        build(weights=cut)
    cut.unlink()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Darknet weight file"),
        (b"<!DOCTYPE html>\n", "not a Darknet weight file"),
        (HEADER + bytes(400), "holds 100 values, but the model has 40,620,640"),
        (None, "No such file.*pjreddie"),
    ],
)
def test_bad_files(content, message, tmp_path):
    if content is not None:
        (tmp_path / "x").write_bytes(content)
    with pytest.raises(InputError, match=message):
        build(backbone_weights=tmp_path / "x")
