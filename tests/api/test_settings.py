"""Settings, ablations, and copies of a transform."""

import copy
import io
import math
import pickle
from dataclasses import fields

import numpy as np
import pytest
import torch

from physaug_cuda import (
    PRESETS,
    Airlight,
    BatchPhysAug,
    Exponential,
    Grid,
    LogUniform,
    PhysAug,
    Settings,
    Uniform,
    physaug,
    reference,
)
from physaug_cuda._math.filter import stretch
from physaug_cuda.effects import POINTWISE
from tests.support import assert_matches, make_images

BOTH = pytest.mark.parametrize("kind", [PhysAug, BatchPhysAug])


def through_torch_save(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


COPIERS = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)), through_torch_save]


def seeded(seed=1):
    return torch.Generator().manual_seed(seed)


@BOTH
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"kernal_size": 3}, TypeError, "Did you mean 'kernel_size'"),
        ({"generater": None}, TypeError, "Did you mean 'generator'"),
        ({"fog": 1}, TypeError, "no setting 'fog'. Choose from"),
        ({"preset": "Paper"}, ValueError, "'official' or 'paper'"),
        ({"preset": {"sigma": 1}}, ValueError, "'official' or 'paper'"),
        ({"p": 1.5}, ValueError, "p must be"),
        ({"p": math.nan}, ValueError, "p must be"),
        ({"generator": 42}, TypeError, "torch.Generator"),
        ({"kernel_size": 4}, ValueError, "odd"),
        ({"kernel_size": (3, 5)}, ValueError, "whole number"),
        ({"kernel_size": 8193}, ValueError, "from 1 to 8191"),
        ({"particles": -1}, ValueError, "particles must be"),
        ({"particles": 4097}, ValueError, "from 0 to 4096"),
        ({"stretch": "no"}, TypeError, "True or False"),
        ({"sigma": (4, 0)}, ValueError, "sigma.*low <= high"),
        ({"sigma": -1}, ValueError, "sigma must stay within"),
        ({"sigma": "1"}, TypeError, "sigma must be a number"),
        ({"gain": math.inf}, ValueError, "gain.*finite"),
        ({"mix": Exponential(0.1)}, ValueError, "mix must stay within"),
        ({"depth": 1.1}, ValueError, "depth must stay within"),
        ({"center": (0.1, 0.2, 0.3)}, TypeError, r"\(y, x\)"),
        ({"airlight": Airlight(0.1, -1)}, ValueError, "optical_depth"),
    ],
)
def test_a_bad_setting_is_refused_at_once(kind, arguments, error, message):
    with pytest.raises(error, match=message):
        kind(**arguments)


def test_a_misspelt_argument_of_the_batch_module_is_recognised():
    with pytest.raises(TypeError, match="Did you mean 'size_divisible'"):
        BatchPhysAug(size_divisable=32)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (Uniform, (1, 0)),
        (Uniform, (0, math.nan)),
        (Grid, (0, 1, 1)),
        (Grid, (0, 1, 2.5)),
        (LogUniform, (0, 1)),
        (Exponential, (-1,)),
    ],
)
def test_an_impossible_distribution_is_refused(kind, arguments):
    with pytest.raises(ValueError, match=kind.__name__):
        kind(*arguments)


@BOTH
@pytest.mark.parametrize("name", ["sigma", "kernel_size", "generator", "preset"])
def test_assigning_a_setting_is_not_silently_ignored(kind, name):
    with pytest.raises(AttributeError, match="new transform"):
        setattr(kind(), name, 1)


@BOTH
def test_p_can_follow_a_schedule(kind):
    aug = kind()
    aug.p = 0
    assert not aug.sample(50).applied.any()
    with pytest.raises(ValueError, match="p must be"):
        aug.p = 2
    assert copy.deepcopy(aug).p == 0


def test_every_setting_reaches_the_draw():
    numbers = {"frequency": 0.25, "angle": 2.0, "strength": 3.0, "depth": 0.75, "airlight": 0.125}
    numbers |= {"gain": 1.5, "mix": 0.5, "stretch": False, "noise": True}
    others = {"kernel_size": np.int64(5), "identity": np.float32(2), "sigma": 0, "particles": 4}
    others |= {"center": (0.25, 0.75), "illumination": True, "occlusion": True, "physaug": 1}
    assert {*numbers, *others, *POINTWISE} == {field.name for field in fields(Settings)}
    params = PhysAug(**numbers, **others).sample(2)
    assert {name: getattr(params, name).unique().item() for name in numbers} == numbers
    assert params.angle.shape == (2, 4, 3)
    assert params.center.tolist() == [[0.25, 0.75]] * 2
    assert params.kernel[1].flatten().tolist() == [0] * 12 + [2] + [0] * 12


def test_a_list_that_changes_later_does_not_change_the_transform():
    sigma = [0, 1]
    aug = PhysAug(sigma=sigma)
    sigma[1] = 9
    assert aug.settings == copy.deepcopy(aug).settings == PhysAug(sigma=[0, 1]).settings


def test_the_repr_shows_what_was_chosen():
    assert repr(PhysAug("paper", p=0.5, mix=0.5)) == "PhysAug('paper', p=0.5, mix=0.5)"
    assert PhysAug("paper").settings == PRESETS["paper"]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    "ablation", [{"occlusion": False}, {"illumination": False}, {"airlight": 0}, {"mix": 0.5}]
)
def test_an_ablation_removes_its_term_and_keeps_the_other_draws(preset, ablation, device):
    images = make_images((2, 3, 12, 14), device=device)
    full = PhysAug(preset, generator=seeded()).sample(2, 3, device)
    light = stretch(reference.random_filter(images.double(), full.kernel))
    mask = {"center": full.center, "depth": full.depth, "seed": None}
    mask["seed"] = full.seed if preset == "paper" else None
    waves = reference.planar_waves(full.frequency, full.angle, full.strength, (12, 14), **mask)
    scene = (light if ablation.get("illumination", True) else images.double()) + (
        waves if ablation.get("occlusion", True) else 0
    )
    mix, airlight = ablation.get("mix", 1), ablation.get("airlight", full.airlight.view(2, 1, 1, 1))
    expected = ((mix * scene + (1 - mix) * images).clamp(0, 1) + airlight).clamp(0, 1)
    assert_matches(PhysAug(preset, generator=seeded(), **ablation)(images), expected.float())


def test_with_everything_off_nothing_changes(device):
    images = make_images((2, 3, 12, 14), torch.uint8, device=device)
    assert torch.equal(PhysAug(illumination=False, particles=0, airlight=0)(images), images)


@BOTH
@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_with_the_same_draws(kind, copier, device):
    images = make_images((4, 3, 8, 8), device=device)
    generator = torch.Generator(device).manual_seed(1)
    aug = kind("paper", p=0.8, generator=generator, strength=Exponential(1), particles=2)
    aug(images)
    twin = copier(aug)
    assert (repr(twin), twin.settings) == (repr(aug), aug.settings)
    assert torch.equal(twin(images), aug(images))


@pytest.mark.parametrize("copier", COPIERS)
def test_transforms_that_share_a_generator_still_share_it_once_copied(copier):
    generator = seeded()
    views = [PhysAug(generator=generator), PhysAug(generator=generator)]
    copied = [view.sample(1) for view in copier(views)]
    assert copied[0] != copied[1]
    assert copied == [view.sample(1) for view in views]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kernel_size", [3, 9])
def test_sample_replays_a_call(preset, kernel_size, device):
    images = make_images((2, 4, 3, 9, 9), torch.uint8, device=device)
    aug = PhysAug(preset, p=0.5, kernel_size=kernel_size)
    torch.manual_seed(1)
    expected = aug(images)
    torch.manual_seed(1)
    params = aug.sample(8, 3, device)
    assert torch.equal(physaug(images, params), expected)
    assert torch.equal(physaug(images[1, 2], params[6].to("cpu")), expected[1, 2])


def test_the_batch_module_adds_nothing_to_a_checkpoint():
    assert BatchPhysAug(size_divisible=np.int64(32), generator=seeded()).state_dict() == {}
