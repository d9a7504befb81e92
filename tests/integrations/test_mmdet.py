"""PhysAug_L through mmengine's registry, configs, seeding and loaders."""

import copy
import importlib
import math
import pickle
import runpy
import sys
from functools import partial

import numpy as np
import pytest
import torch

from physaug_cuda import Params, reference
from tests.integrations.pipelines import Outputs, picture, two_epochs

pytest.importorskip("mmcv", reason="needs mmengine and mmcv-lite")

from mmcv.transforms import TransformBroadcaster
from mmengine import DefaultScope
from mmengine.registry import TRANSFORMS
from mmengine.runner import Runner, set_random_seed

from physaug_cuda.integrations import mmdet as integration
from physaug_cuda.integrations.mmdet import PhysAug_L

DWD = {
    "kernel_size": 3,
    "sigma": 4,
    "groups": range(1, 1025),
    "phases": (0.0, 1.0),
    "granularity": 448,
    "decay": 0.2,
}


def apply(transform, image):
    return transform({"img": image})["img"]


@pytest.fixture
def drawn(monkeypatch):
    """The parameters of each call, as the operator got them."""
    found, apply = [], integration._TO_FLOAT_LEVELS

    def recording(images, params):
        found.append(params.as_dict())
        return apply(images, params)

    monkeypatch.setattr(integration, "_TO_FLOAT_LEVELS", recording)

    def as_params():
        return Params(**{name: torch.cat([x[name] for x in found]) for name in found[0]})

    return as_params


def expected(image, params):
    planes = torch.from_numpy(np.atleast_3d(image) / 255.0).permute(2, 0, 1)
    return 255 * reference.physaug(planes, params).permute(1, 2, 0).numpy().reshape(image.shape)


@pytest.mark.parametrize("kernel_size", [1, 3, 9, 31])
@pytest.mark.parametrize("shape", [(24, 40, 3), (24, 40), (9, 7, 1)])
def test_bytes_give_the_reference_on_the_255_scale(drawn, shape, kernel_size):
    image, boxes = picture(*shape), np.ones((1, 4))
    results = PhysAug_L(**DWD | {"kernel_size": kernel_size})({"img": image, "gt_bboxes": boxes})
    out = results["img"]
    assert results.keys() == {"img", "gt_bboxes"}
    assert results["gt_bboxes"] is boxes
    assert (out.dtype, out.shape, out.flags.c_contiguous) == (np.float32, shape, True)
    assert 0 <= out.min() <= out.max() <= 255
    np.testing.assert_allclose(out, expected(image, drawn()), atol=255e-4)
    np.testing.assert_array_equal(image, picture(*shape))


@pytest.mark.parametrize("kernel_size", [3, 9])
@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.float16),
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.float64),
        lambda image: image.astype(np.int64),
        lambda image: np.float32(2.5) * image - 210,  # as far as PhotoMetricDistortion goes
        lambda image: image / np.float32(1e5),  # so dark that the stretch's 1e-5 shows
        lambda image: image[:, ::-1],  # from RandomFlip
        lambda image: image.astype(np.float32)[::-1, 3:, ::-1],
        np.asfortranarray,
    ],
)
def test_other_arrays_get_what_bytes_would(drawn, convert, kernel_size):
    transform, image = PhysAug_L(**DWD | {"kernel_size": kernel_size}), convert(picture())
    transform({"img": picture()})
    params = drawn()
    torch.manual_seed(0)
    out = apply(transform, image)
    assert (out.dtype, out.flags.c_contiguous) == (np.float32, True)
    np.testing.assert_allclose(out, expected(image.astype(np.float64), params), atol=255e-4)
    np.testing.assert_array_equal(image, convert(picture()))


@pytest.mark.parametrize(
    ("arguments", "frequencies", "angles"),
    [
        ({"groups": [1, 2, 64], "phases": (0.25, 1), "granularity": 4}, [1, 2, 64], [1, 2, 3, 4]),
        ({"groups": range(9, 0, -4), "phases": [1, 0], "granularity": 2}, [1, 5, 9], [0, 4]),
        ({"groups": (0.5,), "phases": (0.5, 1), "granularity": 1}, [0.5], [2]),
    ],
)
def test_the_waves_follow_their_arguments(drawn, arguments, frequencies, angles):
    transform = PhysAug_L(3, 4, **arguments)
    for _ in range(200):
        apply(transform, picture(2, 2, 3))
    params = drawn()
    quarter_turns = (params.angle / (-math.pi / 4)).round(decimals=4)
    for values, choices in ((params.frequency * 1024, frequencies), (quarter_turns, angles)):
        found, counts = values.unique(return_counts=True)
        assert found.tolist() == choices
        assert (counts - 600 / len(choices)).abs().max() < 50  # four standard deviations
    assert (params.depth == 0).all()


def test_the_filter_and_the_mask_follow_their_arguments(drawn):
    transform = PhysAug_L(**DWD | {"kernel_size": 31, "sigma_min": 2, "sigma": 3, "decay": 0.75})
    for _ in range(100):
        apply(transform, picture(2, 2, 3))
    sigmas = drawn().kernel.std(dim=(1, 2))  # of 961 taps, so within 10%
    assert 1.8 < sigmas.min() < 2.1
    assert 2.9 < sigmas.max() < 3.3
    assert (drawn().depth == 0.75).all()


@pytest.mark.parametrize(
    "bad",
    [
        {"kernel_size": 4},
        {"sigma": -1},
        {"sigma_min": 5},
        {"groups": []},
        {"groups": 1024},
        {"groups": [1, math.nan]},
        {"phases": 1.0},
        {"granularity": 0},
        {"granularity": 2.5},
        {"decay": 1.5},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        PhysAug_L(**DWD | bad)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((8, 8, 3), np.nan), "0..255 scale.*nan"),
        (np.full((8, 8, 3), 1e6), "0..255 scale.*1000000"),
        (picture(3, 24, 40), r"\[H, W, C\]"),
        (torch.zeros(3, 8, 8), "NumPy image, got Tensor"),
    ],
)
def test_a_bad_image_is_told_why(image, message):
    with pytest.raises((TypeError, ValueError), match=message):
        apply(PhysAug_L(**DWD), image)


@pytest.fixture
def fork(tmp_path, monkeypatch):
    """A package that registers a rival as the authors' fork does: lazily, and without force."""
    package = tmp_path / "mmdet"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "registry.py").write_text(
        "import mmengine\n"
        "TRANSFORMS = mmengine.Registry(\n"
        "    'transform', parent=mmengine.TRANSFORMS, scope='mmdet', locations=['mmdet.rival'])\n"
    )
    (package / "rival.py").write_text(
        "from mmdet.registry import TRANSFORMS\n"
        "@TRANSFORMS.register_module()\n"
        "class PhysAug_L: pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(TRANSFORMS, "_children", {})
    monkeypatch.setitem(TRANSFORMS.module_dict, "PhysAug_L", PhysAug_L)
    for name in ("mmdet", "mmdet.registry", "mmdet.rival"):
        monkeypatch.setitem(sys.modules, name, None)  # so that it is put back as it is now
        del sys.modules[name]


@pytest.mark.usefixtures("fork")
@pytest.mark.parametrize("first", ["mmengine", "mmdet.registry", "mmdet.rival"])
def test_it_wins_in_the_fork_whatever_was_imported_first(first):
    importlib.import_module(first)
    ours = runpy.run_path(integration.__file__)["PhysAug_L"]
    importlib.import_module("mmdet.rival")
    with DefaultScope.overwrite_default_scope("mmdet"):
        for name in ("PhysAug_L", "mmdet.PhysAug_L"):
            assert type(TRANSFORMS.build({"type": name, **DWD})) is ours


def load(seed, **options):
    set_random_seed(seed)
    loader = {
        "dataset": Outputs(partial(apply, PhysAug_L(**DWD))),
        "sampler": {"type": "DefaultSampler", "shuffle": False},
        **options,
    }
    return two_epochs(Runner.build_dataloader(loader, seed=seed))


@pytest.mark.parametrize(
    "options",
    [{"num_workers": 0}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}],
    ids=str,
)
def test_a_seed_repeats_a_run_whose_workers_epochs_and_ranks_differ(options, monkeypatch):
    first = load(1, **options)
    assert load(1, **options) == first
    others = load(2, **options)
    monkeypatch.setenv("RANK", "1")
    assert len({*first, *others, *load(1, **options)}) == 3 * 8


def test_copies_follow_the_seed():
    transform, outputs = PhysAug_L(**DWD), set()
    for twin in (transform, copy.deepcopy(transform), pickle.loads(pickle.dumps(transform))):
        set_random_seed(3)
        outputs.add(apply(twin, picture()).tobytes())
    assert len(outputs) == 1


@pytest.mark.parametrize("share", [True, False])
def test_frames_can_share_a_draw(share):
    clip = TransformBroadcaster(
        [PhysAug_L(**DWD)], {"img": "img"}, auto_remap=True, share_random_params=share
    )
    frames = [frame for _ in range(2) for frame in apply(clip, [picture(), picture()])]
    assert len({frame.tobytes() for frame in frames}) == (2 if share else 4)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_alpha_passes_unless_it_is_declared_a_band(dtype):
    image = picture(24, 40, 4).astype(dtype)
    np.testing.assert_array_equal(apply(PhysAug_L(**DWD), image)[..., 3], image[..., 3])
    assert (apply(PhysAug_L(**DWD, alpha=False), image)[..., 3] != image[..., 3]).mean() > 0.9
