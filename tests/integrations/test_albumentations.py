"""The transform in Albumentations' pipelines. These pass with AlbumentationsX too."""

import copy
import io
import json
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchvision.tv_tensors import Video

import physaug_cuda
from physaug_cuda import Airlight, Exponential, Grid, LogUniform, Uniform
from tests.integrations.pipelines import Outputs, import_offline, picture, two_epochs

A = import_offline("albumentations")

from physaug_cuda.integrations.albumentations import PhysAug  # noqa: E402

SETTINGS = {
    "kernel_size": np.int64(5),
    "sigma": (0.5, 1),
    "stretch": False,
    "frequency": Grid(0.1, 0.2, 3),
    "strength": Exponential(2),
    "center": (0.5, Uniform(0.2, 0.8)),
    "airlight": Airlight(LogUniform(0.01, 0.1), (1, 2)),
}


def apply(pipeline, image):
    return pipeline(image=image)["image"]


def seeded(transform, seed=1):
    return A.Compose([transform], seed=seed)


@pytest.mark.parametrize("shape", [(24, 40, 3), (24, 40), (24, 40, 1), (24, 40, 5)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_hand_worked_image(shape, dtype):
    level = 255 if dtype == np.uint8 else 1
    plain = {"illumination": False, "occlusion": False}
    pipeline = seeded(PhysAug(p=1, gain=0.5, airlight=0.2, **plain))
    out = apply(pipeline, np.full(shape, 0.8 * level, dtype))
    assert (out.shape, out.dtype) == (shape, dtype)
    np.testing.assert_allclose(out, 0.6 * level, rtol=1e-6)


@pytest.mark.parametrize(("preset", "settings"), [("official", {}), ("paper", SETTINGS)])
def test_a_seed_means_what_it_does_in_the_library(preset, settings):
    params = physaug_cuda.BatchPhysAug(preset, **settings).sample(1)
    out = PhysAug(preset, **settings).apply(picture(), int(params.seed))
    np.testing.assert_array_equal(out, physaug_cuda.physaug(picture(), params))


def test_boxes_and_masks_pass_through_and_all_images_share_a_draw():
    pipeline = A.Compose(
        [A.HorizontalFlip(p=1), PhysAug(p=1)],
        bbox_params=A.BboxParams("pascal_voc", label_fields=["labels"]),
        additional_targets={"twin": "image"},
    )
    image, mask = picture(), picture(24, 40)
    out = pipeline(image=image, twin=image, mask=mask, bboxes=[[2, 3, 10, 12]], labels=[7])
    np.testing.assert_allclose(out["bboxes"], [[30, 3, 38, 12]], atol=1e-4)
    assert list(out["labels"]) == [7]
    np.testing.assert_array_equal(out["mask"], mask[:, ::-1])
    np.testing.assert_array_equal(out["twin"], out["image"])
    assert (out["image"] != image[:, ::-1]).mean() > 0.9
    np.testing.assert_array_equal(image, picture())


def test_the_frames_of_a_clip_share_a_draw():
    frames = seeded(PhysAug(p=1))(images=np.stack([picture()] * 2))["images"]
    np.testing.assert_array_equal(frames, [apply(seeded(PhysAug(p=1)), picture())] * 2)


@pytest.mark.parametrize("shape", [(24, 40, 3), (24, 40), (24, 40, 4)])
def test_a_clip_is_augmented_as_a_video_is(shape):
    clip = np.stack([picture(*shape), picture(*shape) // 4])
    video = Video(torch.from_numpy(clip.reshape(2, 24, 40, -1)).movedim(-1, 1))
    params = physaug_cuda.PhysAug().sample(1, video.shape[1])
    expected = physaug_cuda.physaug(video, params).movedim(1, -1).reshape(clip.shape)
    np.testing.assert_array_equal(PhysAug().apply_to_images(clip, int(params.seed)), expected)
    for target in ("images", "volume"):
        bright, dark = seeded(PhysAug(p=1))(**{target: clip})[target].reshape(2, 24, 40, -1)
        assert dark[..., 0].max() < bright[..., 0].max() / 2


def test_alpha_passes_unless_it_is_declared_a_band():
    image, bands = picture(24, 40, 4), through_file("json", seeded(PhysAug(p=1, alpha=False)))
    np.testing.assert_array_equal(apply(seeded(PhysAug(p=1)), image)[..., 3], image[..., 3])
    assert (apply(bands, image)[..., 3] != image[..., 3]).mean() > 0.9


def coins(pipeline, image):
    return np.array([(apply(pipeline, image) != image).any() for _ in range(64)])


@pytest.mark.parametrize("seed", [None, 1])
def test_the_coin_differs_between_workers_and_epochs(seed):
    loader = DataLoader(Outputs(partial(coins, seeded(PhysAug(), seed))), num_workers=2)
    tosses = np.array([list(bytes.fromhex(item)) for item in two_epochs(loader)])
    assert 0.4 < tosses.mean() < 0.6
    agreement = (tosses[:, None] == tosses).mean(axis=2)
    assert agreement[~np.eye(8, dtype=bool)].max() < 0.8


def test_in_the_main_process_the_coin_is_the_one_that_any_transform_gets():
    image = picture(4, 4, 3)
    for seed in range(20):
        ours, theirs = (apply(seeded(x, seed), image) for x in (PhysAug(), A.InvertImg(p=0.5)))
        assert (ours != image).any() == (theirs != image).any()


def test_one_of_weighs_by_p_and_forces_its_choice():
    pipeline = seeded(A.OneOf([PhysAug(p=0.03), A.NoOp(p=0.01)], p=1))
    assert 36 < coins(pipeline, picture(4, 4, 3)).sum() < 60


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_new_p_reaches_persistent_workers_and_no_copy(method):
    aug = PhysAug(p=0)
    twin, options = copy.copy(aug), {"multiprocessing_context": method, "persistent_workers": True}
    loader = DataLoader(Outputs(partial(apply, seeded(aug))), num_workers=1, **options)
    assert len(set(two_epochs(loader))) == 1
    aug.p = 1
    assert len(set(two_epochs(loader))) == 8
    assert twin.p == 0


def test_p_is_tossed_once():
    pipeline, image = seeded(PhysAug()), picture(4, 4, 3)
    changed = sum((apply(pipeline, image) != image).any() for _ in range(400))
    assert 160 < changed < 240  # four standard deviations


def test_torchs_generator_is_left_alone():
    before = torch.get_rng_state()
    apply(seeded(PhysAug(p=1)), picture())
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str
)
def test_a_seed_repeats_a_run_whose_workers_epochs_and_ranks_differ(options, monkeypatch):
    def load(seed):
        torch.manual_seed(0)
        dataset = Outputs(partial(apply, seeded(PhysAug(p=1), seed)))
        return two_epochs(DataLoader(dataset, **options))

    first = load(1)
    assert load(1) == first
    others = load(100)
    monkeypatch.setenv("RANK", "1")
    assert len({*first, *others, *load(1)}) == 3 * 8


def test_a_replay_survives_json_and_another_rank(monkeypatch):
    pipeline = A.ReplayCompose([PhysAug("paper", p=1, **SETTINGS)])
    first = pipeline(image=picture())
    monkeypatch.setenv("RANK", "1")
    again = A.ReplayCompose.replay(json.loads(json.dumps(first["replay"])), image=picture())
    np.testing.assert_array_equal(again["image"], first["image"])
    assert (apply(pipeline, picture()) != first["image"]).any()


def through_file(data_format, pipeline):
    file = io.StringIO()
    A.save(pipeline, file, data_format)
    return A.load(io.StringIO(file.getvalue()), data_format)


@pytest.mark.parametrize(
    "restore",
    [
        partial(through_file, "json"),
        partial(through_file, "yaml"),
        lambda pipeline: pickle.loads(pickle.dumps(pipeline)),
        copy.deepcopy,
    ],
    ids=["json", "yaml", "pickle", "deepcopy"],
)
def test_a_stored_pipeline_keeps_its_settings(restore):
    transform = PhysAug("paper", p=0.75, **SETTINGS)
    [restored] = restore(A.Compose([transform])).transforms
    assert restored.p == 0.75
    np.testing.assert_array_equal(restored.apply(picture(), 5), transform.apply(picture(), 5))


def test_the_stored_form_is_pinned():
    assert A.to_dict(PhysAug(mix=(0, 1), angle=Grid(0, 1, 5)))["transform"] == {
        "__class_fullname__": "physaug_cuda.integrations.albumentations.PhysAug",
        "p": 0.5,
        "preset": "official",
        "settings": {"mix": [0, 1], "angle": {"Grid": [0, 1, 5]}},
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sigm": 1}, "Did you mean 'sigma'"),
        ({"p": 50}, "p must be a probability"),
        ({"settings": {"sigma": {"Normal": [0, 1]}}}, "sigma must be a number"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PhysAug(**arguments)


def test_it_refuses_to_come_after_normalize():
    with pytest.raises(ValueError, match=r"must lie in 0\.\.1"):
        apply(A.Compose([A.Normalize(), PhysAug(p=1)]), picture())
