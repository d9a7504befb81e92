"""Params: building, indexing, moving, saving and loading."""

import copy
import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from physaug_cuda import Params, PhysAug, physaug
from tests.support import make_images

# What format 1 holds. Files that users have saved must open for ever: never edit this.
FORMAT_1 = {
    "physaug_params": 1,
    "kernel": torch.tensor([[[0.0, 0.5, 0.0], [-1.0, 2.0, 0.25], [0.0, 0.0, 1.5]]]),
    "frequency": torch.tensor([[[0.125], [0.5]]]),
    "angle": torch.tensor([[[-1.0], [2.0]]]),
    "strength": torch.tensor([[[2.0], [1.0]]]),
    "center": torch.tensor([[0.25, 0.75]]),
    "depth": torch.tensor([0.5]),
    "airlight": torch.tensor([0.0625]),
    "gain": torch.tensor([0.875]),
    "mix": torch.tensor([0.75]),
    "stretch": torch.tensor([True]),
    "noise": torch.tensor([True]),
    "applied": torch.tensor([True]),
    "seed": torch.tensor([2**61 + 12345]),
}
FORMAT_1_IMAGE = [[[10, 200, 90], [255, 0, 140]]]
FORMAT_1_RESULT = [[[34, 230, 55], [211, 56, 137]]]


def saved(value):
    file = io.BytesIO()
    value.save(file) if isinstance(value, Params) else torch.save(value, file)
    file.seek(0)
    return file


@pytest.fixture
def params(device):
    return PhysAug("paper", p=0.5, particles=2).sample(6, 3, device)


def test_a_file_of_format_1_gives_the_image_that_it_always_gave(device):
    image = torch.tensor(FORMAT_1_IMAGE, dtype=torch.uint8, device=device)
    assert physaug(image, Params.load(saved(FORMAT_1))).tolist() == FORMAT_1_RESULT


def test_format_1_is_what_is_written():
    written = torch.load(saved(Params.load(saved(FORMAT_1))), weights_only=True)
    torch.testing.assert_close(written, FORMAT_1, rtol=0, atol=0)


def test_plain_values_are_converted_and_the_rest_is_official():
    waves = [[[0.1, 0.2, 0.3]]] * 2
    kernel = np.arange(18.0).reshape(2, 3, 3)[::-1]
    params = Params(kernel, waves, waves, 0.2, [[0.5, 0.5]] * 2, np.float64(0.2), torch.tensor(0))
    assert params.kernel.tolist() == kernel.tolist()
    assert params.strength.shape == (2, 1, 3)
    official = PhysAug().sample(2).as_dict()
    for name, value in params.as_dict().items():
        assert (value.shape, value.dtype) == (official[name].shape, official[name].dtype)
    for name in ("depth", "gain", "mix", "stretch", "noise", "applied"):
        assert torch.equal(getattr(params, name), official[name])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("kernel", (3, 3)),
        ("kernel", (6, 2, 2)),
        ("kernel", (6, 3, 5)),
        ("frequency", (6, 3)),
        ("frequency", (5, 2, 3)),
        ("angle", (6, 1, 3)),
        ("center", (6,)),
        ("depth", (6, 1)),
        ("seed", (5,)),
    ],
)
def test_a_field_of_the_wrong_shape_is_named(params, name, shape):
    with pytest.raises(ValueError, match=f"{name} must have shape"):
        replace(params, **{name: torch.zeros(shape)})


@pytest.mark.parametrize(
    ("index", "chosen"),
    [
        (2, [2]),
        (-1, [5]),
        (np.int64(1), [1]),
        (torch.tensor(4), [4]),
        (slice(1, None, 2), [1, 3, 5]),
        (slice(0), []),
        ([4, 0, 0], [4, 0, 0]),
        (torch.tensor([True, False] * 3), [0, 2, 4]),
    ],
)
def test_indexing_picks_whole_images(params, index, chosen, device):
    images = make_images((6, 3, 8, 8), torch.uint8, device=device)
    assert len(params[index]) == len(chosen)
    assert torch.equal(physaug(images[chosen], params[index]), physaug(images, params)[chosen])


def test_iterating_gives_batches_of_one(params):
    assert list(params) == [params[index : index + 1] for index in range(6)]


def test_equality_sees_every_field(params):
    assert params == params.to("cpu")
    assert params != params[:5]
    for name, value in params.as_dict().items():
        changed = ~value if value.dtype == torch.bool else value + 1
        assert params != replace(params, **{name: changed})


def test_moving_takes_every_field(params):
    assert {value.device.type for value in params.to("meta").as_dict().values()} == {"meta"}
    assert params.to("meta").device.type == "meta"


def test_parameters_follow_the_images_to_their_device(params, device):
    images = make_images((6, 3, 8, 8), device=device)
    assert torch.equal(physaug(images, params.to("cpu")), physaug(images, params))


def test_they_survive_every_way_of_storing(params, tmp_path):
    params.save(tmp_path / "draw.pt")
    loaded = Params.load(str(tmp_path / "draw.pt"))
    assert (loaded, loaded.device.type) == (params, "cpu")
    assert copy.deepcopy(params) == pickle.loads(pickle.dumps(params)) == params
    assert torch.load(saved({"draw": params}), weights_only=True)["draw"] == params


def test_a_slice_is_saved_without_the_rest():
    one, many = PhysAug().sample(1), PhysAug().sample(5000)
    assert len(saved(many[7]).getvalue()) == len(saved(one).getvalue())


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (io.BytesIO(b""), "damaged"),
        (io.BytesIO(saved(FORMAT_1).getvalue()[:300]), "damaged"),
        (saved(torch.nn.Identity()), "not written by Params.save"),
        (saved({"weight": torch.ones(1)}), "not written by Params.save"),
        (saved({"physaug_params": 1}), "damaged"),
        (saved({**FORMAT_1, "gain": "high"}), "damaged"),
        (saved({**FORMAT_1, "physaug_params": 3}), "format 3. Upgrade"),
    ],
)
def test_a_foreign_file_is_refused(file, message):
    with pytest.raises(ValueError, match=message):
        Params.load(file)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        Params.load(tmp_path / "missing.pt")
    with pytest.raises(IsADirectoryError):
        Params.load(tmp_path)
