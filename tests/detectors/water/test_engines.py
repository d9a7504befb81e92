import shutil

import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from scipy.optimize import nnls

from detectors.data.images import read_image
from detectors.water.engines import load_engine
from detectors.water.optics import WATERS
from detectors.water.types import SEEN_TYPES, TYPES, UNSEEN_TYPE
from detectors.water.whitening import measure, recolour
from physaug_cuda.io import InputError
from tests.support import LAYOUTS, assert_matches, make_images


@pytest.fixture(scope="module", params=["optics", "colour", "wct2"])
def engine(request, styles, weights):
    files = {"optics": (), "colour": ([styles],), "wct2": ([styles], weights)}
    return load_engine(request.param, *files[request.param])


@pytest.mark.parametrize(
    ("size", "dtype", "layout"),
    [
        ((1, 1), torch.float32, "channels_first"),
        ((3, 21), torch.uint8, "channels_last"),
        ((240, 2), torch.uint8, "channels_last"),
        ((17, 9), torch.float16, "channels_first"),
    ],
)
def test_only_the_values_change(engine, device, size, dtype, layout):
    image = make_images((3, *size), dtype, layout, device)
    before = image.clone()
    result = engine(image, 4, 0)
    assert (result.shape, result.stride()) == (image.shape, image.stride())
    assert (result.dtype, result.device) == (dtype, image.device)
    assert result.isfinite().all()
    assert torch.equal(image, before)
    assert not torch.equal(result, image)


def transmission(water_type, seed, size=(40, 56)):
    """White less black leaves t of J·t + A·(1 − t)."""
    optics = load_engine("optics")
    white, black = (optics(torch.full((3, *size), x), water_type, seed) for x in (1.0, 0.0))
    return white - black, black


@pytest.mark.parametrize("water_type", TYPES)
def test_optics_follows_beer_and_lambert(water_type):
    water = WATERS[water_type]
    t, black = transmission(water_type, seed=1)
    torch.testing.assert_close(black, torch.tensor(water.veil)[:, None, None] * (1 - t))
    distance = -t.log() / torch.tensor(water.attenuation)[:, None, None] / water.distance
    assert 0.2 < distance.min() < distance.max() < 1.8
    assert (distance - distance.mean(0)).abs().max() < 0.12  # the channels see one scene
    assert max(distance.diff(dim=axis).abs().max() for axis in (1, 2)) < 0.1


def test_the_distance_field_depends_on_the_seed_and_not_on_the_size():
    field = transmission(4, seed=1)[0]
    assert torch.equal(field, transmission(4, seed=1)[0])
    assert (field - transmission(4, seed=2)[0]).abs().max() > 0.05
    torch.testing.assert_close(transmission(4, seed=1, size=(360, 168))[0][:, 4::9, 1::3], field)


@pytest.mark.parametrize("water_type", TYPES)
def test_the_field_has_no_steps(water_type):
    fields = torch.stack([transmission(water_type, seed, (720, 8))[0] for seed in range(20)])
    assert fields.diff(dim=-2).abs().max() < 0.3 / 255


@pytest.mark.parametrize("name", ["optics", "colour"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_bytes_agree_with_floats(name, layout, styles):
    engine = load_engine(name, [styles] if name == "colour" else [])
    image = make_images((3, 33, 47), torch.uint8, layout)
    expected = (engine(image.contiguous() / 255, 5, 3) * 255).round().to(torch.uint8)
    assert_matches(engine(image, 5, 3), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_optics_first_gives_a_strong_cast_some_of_its_strongest_channel(dtype):
    def flat(*colour):
        image = torch.tensor(colour, dtype=torch.uint8)[:, None, None].repeat(1, 9, 9)
        return image if dtype == torch.uint8 else image / 255

    optics = load_engine("optics")
    assert_matches(optics(flat(0, 40, 200), 8, 0), optics(flat(100, 140, 200), 8, 0))
    assert not torch.equal(optics(flat(100, 140, 200), 8, 0), optics(flat(110, 150, 200), 8, 0))


def test_the_unseen_water_is_no_mix_of_the_seen_ones():
    seen = np.array([WATERS[water_type].veil for water_type in SEEN_TYPES])
    assert nnls(seen.T, WATERS[UNSEEN_TYPE].veil)[1] > 0.08


def test_the_waters_differ_and_keep_a_photo_visible(data):
    image = torch.from_numpy(read_image(data / "water_styles/clear_warm.jpg")).permute(2, 0, 1)
    results = torch.stack([load_engine("optics")(image / 255, k, 0) for k in TYPES])
    assert torch.pdist(results.mean((2, 3))).min() > 0.1
    edges = results.diff(dim=-1).std((2, 3)) / (image / 255).diff(dim=-1).std((1, 2))
    assert edges.amax(1).min() > 0.35


def test_recolouring_by_hand():
    # Variances 4 and 16 become 9 and 21 with the ridge: the gain is √(21/9).
    content, style = torch.tensor([[[-1.0, 1, 3]]]), torch.tensor([[[6.0, 10, 14]]])
    step = 2 * (21 / 9) ** 0.5
    expected = torch.tensor([[[10 - step, 10, 10 + step]]])
    torch.testing.assert_close(recolour(content, measure(style, 5), 5), expected)


def test_recolouring_agrees_with_scipy():
    content, style = (
        torch.einsum("ij,jhw->ihw", torch.randn(5, 5), torch.randn(5, *size)).double()
        for size in ((9, 11), (7, 8))
    )
    c, s = content.flatten(1).numpy(), style.flatten(1).numpy()
    white = np.linalg.solve(sqrtm(np.cov(c)), c - c.mean(1, keepdims=True))
    expected = sqrtm(np.cov(s)) @ white + s.mean(1, keepdims=True)
    np.testing.assert_allclose(recolour(content, measure(style, 0), 0).flatten(1), expected)


def test_colour_gives_a_flat_image_the_photos_mean_and_does_not_magnify_faint_noise(styles):
    engine = load_engine("colour", [styles])
    mean = torch.from_numpy(read_image(styles / "style3.png").mean((0, 1)))[:, None, None]
    flat = torch.full((3, 20, 30), 128, dtype=torch.uint8)
    assert (engine(flat, 3, 0) - mean).abs().max() <= 0.5
    assert (engine(flat + torch.randint_like(flat, 2), 3, 0) - mean).abs().max() < 3


def test_colour_leaves_the_style_photo_as_it_is(styles):
    photo = torch.from_numpy(read_image(styles / "style8.png")).permute(2, 0, 1)
    assert torch.equal(load_engine("colour", [styles])(photo, 8, 0), photo)


def test_named_photos_keep_their_order(styles):
    engine = load_engine("colour", sorted(styles.iterdir(), reverse=True))
    assert engine.names == tuple(f"style{number}" for number in range(8, 0, -1))


def test_files_that_do_not_suit_the_engine_are_refused(styles, weights, tmp_path):
    nine = shutil.copytree(styles, tmp_path / "nine")
    (nine / "text.jpg").write_text("no image")
    for arguments, message in [
        (("color",), "optics, colour or wct2"),
        (("colour",), "must be 8 photos.* but got 0"),
        (("colour", [nine]), "nine holds 9"),
        (("colour", [tmp_path / "typo"]), "typo: no such file"),
        (("colour", sorted(nine.iterdir())[1:]), "text.jpg"),
        (("colour", [styles], weights), "and no other, needs weights"),
        (("optics", [styles]), "reads no styles"),
        (("wct2", [styles]), "needs weights"),
    ]:
        with pytest.raises(InputError, match=message):
            load_engine(*arguments)
