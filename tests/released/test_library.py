"""A seed gives the draw that it gave in 0.1.0, and what that version saved gives its pixels."""

import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image

from physaug_cuda import Airlight, Grid, Params, PhysAug, physaug
from physaug_cuda.cli import main
from tests.integrations.pipelines import import_offline
from tests.released import FIRST
from tests.support import assert_matches

FOLDER = FIRST / "library"
PIXELS = dict(np.load(FOLDER / "pixels.npz"))
IMAGES = torch.from_numpy(PIXELS["input"])
ARRAY = np.ascontiguousarray(PIXELS["input"][0].transpose(1, 2, 0))


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def assert_as_released(actual, name, tolerance=1e-4):
    assert_matches(torch.as_tensor(actual), torch.from_numpy(PIXELS[name]), tolerance)


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_a_seed_gives_the_same_draw(preset):
    drawn = {"generator": PhysAug(preset, p=0.5, generator=torch.manual_seed(7)).sample(4)}
    torch.manual_seed(11)
    drawn["global"] = PhysAug(preset).sample(1, channels=1)
    for source, fields in json.loads((FOLDER / "draws.json").read_text())[preset].items():
        for name, values in fields.items():
            actual = getattr(drawn[source], name)
            torch.testing.assert_close(actual, torch.tensor(values), msg=name)


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_a_seed_gives_the_same_pixels(preset):
    torch.manual_seed(3)
    assert_as_released(PhysAug(preset)(IMAGES), preset)


def test_the_commands_seed_gives_the_same_pixels(tmp_path):
    Image.fromarray(ARRAY).save(tmp_path / "a.png")
    assert main(["augment", str(tmp_path / "a.png"), str(tmp_path / "b.png"), "--seed", "1"]) == 0
    assert_as_released(np.array(Image.open(tmp_path / "b.png")), "command")


def test_saved_params():
    assert_as_released(physaug(IMAGES, Params.load(FOLDER / "params.pt")), "params")


@pytest.mark.skipif(torch.__version__ < "2.4", reason="torch.load takes no other classes")
def test_params_inside_a_checkpoint():
    params = torch.load(FOLDER / "checkpoint.pt", weights_only=True)["params"]
    assert params == Params.load(FOLDER / "params.pt")
    assert_as_released(physaug(IMAGES, params), "params")


@pytest.mark.parametrize("name", ["transform", "module"])
def test_a_pickled_transform_goes_on_with_its_generator(name):
    assert_as_released(unpickled(name)(IMAGES), name)


def test_pickled_settings():
    settings = unpickled("settings")
    assert settings == unpickled("transform").settings
    assert (settings.frequency, settings.airlight) == (Grid(0.1, 0.4, 4), Airlight((0, 0.2)))


def test_a_saved_albumentations_pipeline():
    albumentations = import_offline("albumentations")
    transform = unpickled("albumentations")
    loaded = albumentations.load(str(FOLDER / "albumentations.json"))
    for each in (transform, loaded.transforms[0]):
        pipeline = albumentations.Compose([each], seed=4)
        assert_as_released(pipeline(image=ARRAY)["image"], "albumentations")


def test_a_pickled_mmdetection_transform():
    pytest.importorskip("mmcv")
    transform = unpickled("mmdet")
    torch.manual_seed(2)
    assert_as_released(transform({"img": ARRAY})["img"], "mmdet", 255e-4)
