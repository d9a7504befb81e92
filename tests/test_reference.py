"""The reference itself, against the definitions and against outputs that others made."""

import math

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

from physaug_cuda import Params, PhysAug, physaug, reference
from physaug_cuda._math.noise import philox, pixel_noise
from tests.support import assert_matches


@pytest.mark.parametrize("size", [(37, 61), (1024, 1024), (1500, 5), (1, 1)], ids=str)
@pytest.mark.parametrize(("frequency", "angle"), [(1 / 1024, 0.0), (0.37, -2.1), (1.0, 400.0)])
def test_waves_equal_the_whole_canvas_normalised_and_resized(frequency, angle, size):
    axis = torch.linspace(-512, 512, 1024, dtype=torch.float64)
    along = axis[:, None] * math.cos(angle) + axis * math.sin(angle)
    canvas = torch.sin(2 * math.pi * frequency * along - math.pi / 4)
    expected = functional.interpolate(
        32 * canvas[None, None] / canvas.norm(), size, mode="bilinear"
    )
    one = torch.ones(1, 1, 1, dtype=torch.float64)
    waves = reference.planar_waves(one * frequency, one * angle, one, size)
    torch.testing.assert_close(waves, expected, atol=1e-12, rtol=0)


def test_the_filter_equals_torchs_convolution():
    images, kernel = torch.rand(3, 1, 9, 11).double(), torch.randn(5, 5).double()
    expected = functional.conv2d(images, kernel[None, None], padding=2)
    torch.testing.assert_close(reference.random_filter(images, kernel), expected)


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # the known-answer vectors of Random123, by Philox's authors
        ([0] * 4, 0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([0xFFFFFFFF] * 4, -1, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            0x299F31D0A4093822,
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox(counter, key, expected):
    assert [int(word) for word in philox(torch.tensor(counter), torch.tensor(key))] == expected


def test_the_noise_is_standard_normal_and_independent_along_every_axis():
    noise = pixel_noise(torch.tensor([1, 2]), (2, 2, 200, 200))
    error = 4 / math.sqrt(noise.numel())
    moments = [float((noise**power).mean()) for power in (1, 2, 4)]
    assert moments[0] == pytest.approx(0, abs=error)
    assert moments[1] == pytest.approx(1, abs=error * math.sqrt(2))
    assert moments[2] == pytest.approx(3, abs=error * math.sqrt(96))
    for axis in range(5):
        assert abs((noise * noise.roll(1, axis)).mean()) < error * math.sqrt(2)


@pytest.mark.parametrize("backend", ["reference", "native"])
@pytest.mark.parametrize("index", range(6))
def test_the_authors_outputs(data, device, index, backend):
    golden = np.load(data / "golden" / "official.npz")
    names = ("kernel", "frequency", "angle", "strength", "center", "depth", "airlight")
    params = Params(**{name: torch.tensor(golden[f"{index}/{name}"])[None] for name in names})
    image = torch.tensor(golden[f"{index}/image"]).permute(2, 0, 1).to(device)
    ours = 255 * physaug(image.double() / 255, params, backend).permute(1, 2, 0).cpu()
    # They truncate to 8 bits twice. The slack is the float32 in which they store the result.
    above = ours - torch.tensor(golden[f"{index}/official"])
    assert above.min() > -1e-3
    assert above.max() < 2 + 1e-3


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize("preset", ["official", "paper"])
def test_the_kernels_keep_their_promise_on_photos(data, device, preset, dtype):
    for path in sorted((data / "road").glob("*.jpg"))[:2]:
        image = torch.tensor(np.asarray(Image.open(path))).permute(2, 0, 1)
        image = image if dtype == torch.uint8 else image / 255
        params = PhysAug(preset).sample(1)
        assert_matches(physaug(image.to(device), params), reference.physaug(image, params))
