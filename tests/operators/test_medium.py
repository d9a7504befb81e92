"""The medium's formula and settings. What holds for any effect is tested with all of them."""

import math

import numpy as np
import pytest
import torch
from torchvision import tv_tensors

from physaug_cuda import Params, PhysAug, atmospheric_blend, physaug, reference
from physaug_cuda.effects.medium import Medium
from tests.support import DTYPES, assert_matches, make_images

BOTH = pytest.mark.parametrize("apply", [physaug, reference.physaug], ids=["kernels", "reference"])


def transmission(apply, size, device, **values):
    """Under black airlight, white becomes t."""
    params = Params(medium={"airlight": 0, **values})
    return apply(torch.ones(params.channels, *size, device=device), params).cpu()


@BOTH
def test_worked_by_hand(apply, device):
    # Half and a quarter of the light get through, and the rest is 0.8 and 0.5·0.4 of white.
    half = math.log(2)
    values = {"attenuation": [[half, 2 * half, 0]], "airlight": [[0.8, 0.5, 1]], "distance": 1}
    params = Params(medium={**values, "tint": [[1, 0.4, 1]]})
    image = torch.tensor([100, 203, 37], dtype=torch.uint8, device=device).view(3, 1, 1)
    assert apply(image, params).flatten().tolist() == [152, 89, 37]


@BOTH
def test_the_distance_shrinks_below_the_horizon(apply, device):
    # The rows' centres lie at 0.1, 0.3, ... 0.9 of the height.
    values = {"attenuation": [[1.5]], "distance": 2, "horizon": 0.5, "perspective": 5}
    t = transmission(apply, (5, 2), device, **values)
    distances = torch.tensor([2, 2, 2, 2 / 2, 2 / 3])[None, :, None].expand(1, 5, 2)
    torch.testing.assert_close(t, torch.exp(-1.5 * distances))


@BOTH
def test_between_the_knots_it_is_scipys_bezier_surface(apply, device):
    interpolate = pytest.importorskip("scipy.interpolate")
    distance = torch.rand(1, 5, 5) * 3
    surface = np.exp(-0.7 * distance[0].double().numpy())
    for pixels in (23, 40):  # down the rows, and then across
        curves = interpolate.BPoly(surface[:, None], [0, 1])
        surface = curves(0.2 + 0.6 * (np.arange(pixels) + 0.5) / pixels).T
    t = transmission(apply, (23, 40), device, attenuation=[[0.7]], distance=distance)
    np.testing.assert_allclose(t[0], surface, atol=2e-6)


@pytest.mark.parametrize("dtype", DTYPES[:5], ids=str)
def test_clear_air_changes_no_bit(dtype, device):
    images = make_images((2, 3, 9, 21), dtype, device=device)
    assert torch.equal(PhysAug(physaug=False, medium={"attenuation": 0})(images), images)


def test_an_opaque_medium_leaves_only_its_airlight(device):
    aug = PhysAug(medium=Medium(attenuation=1e30, airlight=(0.2, 0.4, 0.6), tint=1))
    result = aug(make_images((3, 9, 21), torch.uint8, device=device))
    assert result.flatten(1).unique(dim=1).tolist() == [[51], [102], [153]]


def test_it_comes_after_physaug(device):
    images = make_images((2, 3, 9, 21), device=device)
    even = Medium(attenuation=math.log(4), airlight=0.9, tint=1, distance=1, perspective=0)
    torch.manual_seed(1)
    expected = atmospheric_blend(PhysAug()(images), 0.25, 0.9)
    torch.manual_seed(1)
    assert_matches(PhysAug(medium=even)(images), expected, 1e-6)


def test_by_default_it_is_nearly_grey_fog_that_is_thickest_at_the_top():
    params = PhysAug(physaug=False, medium=True).sample(500)
    values = params.medium
    assert (values["attenuation"] == values["attenuation"][:, :1]).all()
    light = values["airlight"] * values["tint"]
    assert 0 < (light.amax(1) - light.amin(1)).min() < (light.amax(1) - light.amin(1)).max() < 0.06
    veil = physaug(torch.zeros(500, 3, 20, 8), params)
    assert veil[:, :, :5].mean() > 1.5 * veil[:, :, -5:].mean()


def test_a_value_for_each_channel_and_for_each_row_of_knots():
    rows = [(1.0, 2.0), 3.0, 4.0, 5.0, (6.0, 7.0)]
    values = (
        PhysAug(medium={"attenuation": [0.5, (1, 2), (1, 2)], "distance": rows}).sample(99).medium
    )
    red, green, blue = values["attenuation"].T
    assert (red == 0.5).all()
    assert ((green >= 1) & (green <= 2) & (green != blue)).all()
    assert values["distance"].floor().unique(dim=0).tolist() == [[[x] * 5 for x in (1, 3, 4, 5, 6)]]
    assert len(values["distance"][0, 0].unique()) == 5


def test_more_values_than_one_cuda_launch_takes(device):
    each = [channel / 64 for channel in range(70)]
    values = PhysAug(medium={"attenuation": each}).sample(2, 70, device).medium
    assert values["attenuation"].tolist() == [each] * 2


def test_values_that_do_not_fit_the_channels_are_refused():
    aug = PhysAug(medium={"attenuation": (0.35, 0.1, 0.05)})
    colour, grey = (tv_tensors.Image(make_images((channels, 8, 8))) for channels in (3, 1))
    assert aug(make_images((4, 8, 8))).shape == (4, 8, 8)  # the fourth is alpha
    for call in (lambda: aug(grey), lambda: aug(colour, grey), lambda: aug.sample(1, 5)):
        with pytest.raises(ValueError, match=r"attenuation has a value for each of 3 channels"):
            call()
    with pytest.raises(ValueError, match=r"of 3 channel.*of 1 channel"):
        physaug(grey, aug.sample(1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attenuation": (-1, 1)}, "attenuation must stay within"),
        ({"airlight": (0.1, 0.2, 255)}, "airlight must stay within 0..1"),
        ({"distance": (1, 2, 3)}, "distance takes one value or 5, got 3"),
    ],
)
def test_an_impossible_setting_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Medium(**settings)
