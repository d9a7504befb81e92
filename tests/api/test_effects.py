"""What follows from an effect's schema: settings, draws, Params, files. It holds for any effect."""

import copy
import itertools
import pickle
from dataclasses import fields, replace

import pytest
import torch
from torchvision import tv_tensors

from physaug_cuda import BatchPhysAug, Params, PhysAug, Settings, Uniform, physaug, reference
from physaug_cuda._backend import operators
from physaug_cuda._backend.native import native
from physaug_cuda._draws import records
from physaug_cuda._math.noise import philox
from physaug_cuda.effects import POINTWISE, SCHEMAS
from tests.api.test_compile import compiled, from_seed
from tests.api.test_params import saved
from tests.released import FIRST
from tests.support import assert_matches, make_images

ALONE_OR_AFTER = pytest.mark.parametrize("steps", [False, True], ids=["alone", "after physaug"])
EVERY_SET = range(1, 1 << len(SCHEMAS))


@pytest.fixture(params=list(POINTWISE))
def effect(request):
    return request.param


def drawn(count=4, channels=3, **settings):
    return PhysAug(generator=torch.Generator().manual_seed(1), **settings).sample(count, channels)


@pytest.mark.parametrize("sizes", [(1, 0, 1), (3, 1, 3), (4, 5, 9), (65536, 4096, 8191)], ids=str)
def test_python_and_cpp_place_every_field_alike(sizes):
    for effects in EVERY_SET:
        layout = records.Layout(*sizes, effects)
        assert layout.places() == native.record_fields(*layout)


def test_kernels_that_were_built_for_other_fields_are_refused(monkeypatch):
    *others, last = SCHEMAS
    first, second, third, *rest = last.fields
    swapped = last._replace(fields=(first, third, second, *rest))
    monkeypatch.setattr(records, "SCHEMAS", (*others, swapped))
    with pytest.raises(ImportError, match=f"other fields of '{last.name}'"):
        records._check_against_the_build()


@pytest.mark.parametrize("preset", ["official", "paper"])
def test_switching_an_effect_on_changes_no_other_effects_draws(preset):
    everything = drawn(preset=preset, p=0.7, **dict.fromkeys(POINTWISE, True)).by_effect()
    for effects in EVERY_SET:
        on = {schema.name: bool(effects >> rank & 1) for rank, schema in enumerate(SCHEMAS)}
        sections = drawn(preset=preset, p=0.7, **on).by_effect()
        expected = {name: values for name, values in everything.items() if on[name]}
        torch.testing.assert_close(sections, expected, rtol=0, atol=0)


def test_what_lies_before_an_effect_in_the_record_does_not_change_its_draws(effect):
    moved = drawn(kernel_size=7, particles=3, **{effect: True})
    expected = getattr(drawn(**{effect: True}), effect)
    torch.testing.assert_close(getattr(moved, effect), expected, rtol=0, atol=0)


def fnv_1a(name):
    key = 2166136261
    for byte in name.encode():
        key = (key ^ byte) * 16777619 % 2**32
    return key


def test_a_counter_is_made_of_the_names_and_the_element_alone(effect):
    """So no effect or field that is added later can move it."""
    assert fnv_1a("foobar") == 0xBF9CF968  # from the hash's own test vectors
    [schema] = [x for x in SCHEMAS if x.name == effect]
    settings = {field.name: Uniform(0.25, 0.75) for field in schema.fields[1:]}
    params = drawn(**{effect: settings})
    for field in schema.fields[1:]:
        values = getattr(params, effect)[field.name].reshape(len(params), -1)
        elements = torch.arange(values.shape[1]) * (not field.shared)
        counter = [elements, *map(torch.tensor, (fnv_1a(field.name), fnv_1a(effect), 2**32 - 1))]
        bits = philox(counter, params.seed[:, None])[0]
        torch.testing.assert_close(values, (0.25 + 0.5 * bits.double() / 2**32).float())


def test_no_two_fields_share_their_counters():
    keys = [(fnv_1a(x.name), fnv_1a(field.name)) for x in SCHEMAS for field in x.fields]
    assert len({(0, 0), *keys}) == len(keys) + 1


def test_p_is_one_coin_for_the_image_and_each_effect_has_its_own(effect):
    params = drawn(40_000, p=0.5, physaug=0.6, **{effect: {"p": 0.2}})
    first, second = params.applied, getattr(params, effect)["applied"]
    shares = [x.float().mean().item() for x in (first, second, first & second)]
    assert shares == pytest.approx([0.5 * 0.6, 0.5 * 0.2, 0.5 * 0.6 * 0.2], abs=0.008)
    assert not ((first | second) & ~drawn(40_000, p=0.5).applied).any()


def test_without_any_effect_nothing_changes():
    images = make_images((2, 3, 8, 8))
    assert torch.equal(PhysAug(physaug=0)(images), images)


def test_every_way_of_switching_it_on(effect):
    kind = POINTWISE[effect]
    assert getattr(PhysAug().settings, effect) is None
    assert PhysAug(**{effect: False}).settings == Settings()
    for given in (True, {}, kind()):
        assert PhysAug(**{effect: given}).settings == Settings(**{effect: kind()})
    assert getattr(BatchPhysAug(**{effect: {"p": 0.5}}).settings, effect) == kind(p=0.5)


def test_a_bad_setting_is_refused_at_once(effect):
    name = fields(POINTWISE[effect])[-1].name
    for given, error, message in [
        ("yes", TypeError, f"{effect} must be True, False, a dict"),
        ({name + "s": 1}, TypeError, f"Did you mean '{name}'"),
        ({name: "1"}, TypeError, f"{name} must be a number"),
        ({name: (1, 0)}, ValueError, f"{name}.*low <= high"),
        ({"p": 2}, ValueError, "p must be a probability"),
    ]:
        with pytest.raises(error, match=message):
            PhysAug(**{effect: given})
    with pytest.raises(AttributeError, match="new transform"):
        setattr(PhysAug(), effect, True)


@ALONE_OR_AFTER
def test_a_copy_and_a_replay_give_the_same_pixels(effect, steps):
    aug, images = PhysAug(p=0.7, physaug=steps, **{effect: True}), make_images((6, 3, 8, 8))
    expected, params = from_seed(aug, images), from_seed(aug.sample, 6)
    assert torch.equal(from_seed(pickle.loads(pickle.dumps(aug)), images), expected)
    assert torch.equal(physaug(images, params), expected)
    assert torch.equal(physaug(images[4], params[4]), expected[4])
    assert (len(params), params.channels, params.kernel is not None) == (6, 3, steps)


@ALONE_OR_AFTER
def test_params_survive_every_way_of_storing(effect, steps):
    params = drawn(physaug=steps, **{effect: True})
    assert torch.load(saved(params), weights_only=True)["physaug_params"] == 2
    assert Params.load(saved(params)) == Params(**params.as_dict()) == replace(params) == params
    assert copy.deepcopy(params) == pickle.loads(pickle.dumps(params)) == params
    assert torch.load(saved({"draw": params}), weights_only=True)["draw"] == params
    assert {x.device.type for x in getattr(params.to("meta"), effect).values()} == {"meta"}
    for name, value in getattr(params, effect).items():
        changed = ~value if value.dtype == torch.bool else value + 1
        assert params != replace(params, **{effect: {**getattr(params, effect), name: changed}})


def test_a_draw_that_format_1_can_hold_is_written_in_it(effect):
    params = replace(drawn(**{effect: True}), **{effect: None})
    assert params == drawn()
    assert torch.load(saved(params), weights_only=True)["physaug_params"] == 1


def test_what_the_first_release_stored_has_no_effect_and_can_be_given_one(effect):
    folder = FIRST / "library"
    for params in (
        Params.load(folder / "params.pt"),
        torch.load(folder / "checkpoint.pt", weights_only=True)["params"],
    ):
        assert list(params.by_effect()) == ["physaug"]
        values = getattr(drawn(len(params), **{effect: True}), effect)
        assert list(replace(params, **{effect: values}).by_effect()) == ["physaug", effect]
    settings = pickle.loads((folder / "settings.pickle").read_bytes())
    assert (getattr(settings, effect), settings.physaug) == (None, True)
    assert getattr(replace(settings, **{effect: True}), effect) == POINTWISE[effect]()


def test_a_file_from_a_later_version_asks_for_an_upgrade(effect):
    stored = torch.load(saved(drawn(**{effect: True})), weights_only=True)
    for later in ({"aurora": stored[effect]}, {effect: {**stored[effect], "hue": torch.ones(4)}}):
        with pytest.raises(ValueError, match="Upgrade physaug-cuda"):
            Params.load(saved(stored | later))


def test_bad_values_are_named(effect):
    params = drawn(**{effect: True})
    values = getattr(params, effect)
    name = list(values)[-1]
    for given, error, message in [
        ({**values, name: torch.ones(5, 7, 7, 7)}, ValueError, f"{effect}'s {name} must have"),
        ({**values, name + "s": 1}, TypeError, f"Did you mean '{name}'"),
        (list(values.values()), TypeError, f"{effect} must be a dict"),
    ]:
        with pytest.raises(error, match=message):
            replace(params, **{effect: given})
    with pytest.raises(ValueError, match=r"must have shape \[N"):
        Params(**{effect: dict.fromkeys(values, 1)})


def test_the_views_of_a_scene_share_it(effect):
    image = make_images((3, 8, 8))
    views = [tv_tensors.Image(x) for x in (image, image, image[:1])]
    left, right, grey = PhysAug(physaug=False, **{effect: True})(*views)
    assert torch.equal(left, right)
    assert torch.equal(grey, left[:1])


def test_the_numpy_module_gives_the_same_bits(effect, monkeypatch):
    aug, images = PhysAug(physaug=0.5, **{effect: True}), make_images((6, 3, 9, 20), torch.uint8)
    expected = from_seed(aug, images)
    monkeypatch.setattr(operators, "_USES_TORCH_OPERATORS", False)
    assert torch.equal(from_seed(aug, images), expected)


def test_any_number_of_threads_gives_the_same_bits(effect):
    images, before = make_images((3, 3, 301, 400)), torch.get_num_threads()
    aug, results = PhysAug(physaug=0.5, **{effect: True}), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            results.append(from_seed(aug, images))
    finally:
        torch.set_num_threads(before)
    assert torch.equal(*results)


def test_gradients_reach_the_image_and_the_values(effect):
    images = make_images((2, 3, 6, 6)).requires_grad_()
    params = drawn(2, physaug=False, **{effect: True})
    values = [x for x in getattr(params, effect).values() if x.is_floating_point()]
    leaves = [images, *(x.requires_grad_() for x in values)]
    actual, expected = (
        torch.autograd.grad(apply(images, params).square().sum(), leaves)
        for apply in (physaug, reference.physaug)
    )
    torch.testing.assert_close(actual, expected)
    assert all(gradient.any() for gradient in actual)


@pytest.mark.skipif(not operators.build_info()["operators"], reason="needs torch 2.10 or later")
@ALONE_OR_AFTER
def test_it_compiles_into_one_graph(effect, steps, device):
    torch.compiler.reset()
    aug = BatchPhysAug(size_divisible=8, physaug=steps, **{effect: True})
    module, function = compiled(aug, dynamic=True), compiled(physaug, dynamic=True)
    for shape, fast in itertools.product([(11, 3, 20, 23), (5, 3, 27, 16)], [module, function]):
        images = make_images(shape, torch.uint8, device=device)
        params = from_seed(aug.sample, shape[0], 3, device)
        if fast is module:
            assert_matches(from_seed(module, images), aug(images, params))
        else:
            assert_matches(function(images, params), physaug(images, params))


@pytest.mark.parametrize("wrong", [{"airlight": [[40, 200, 200]]}, {"perspective": -2}])
def test_given_numbers_keep_to_the_settings_bounds(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must stay within"):
        Params(medium={"attenuation": [[0.5] * 3], "airlight": 0.9} | wrong)


def test_settings_that_would_do_nothing_without_physaugs_steps_are_refused():
    with pytest.raises(ValueError, match="nothing to apply"):
        PhysAug(physaug=False)
    with pytest.raises(ValueError, match="airlight is PhysAug's own"):
        PhysAug(physaug=False, medium=True, airlight=0.8)
