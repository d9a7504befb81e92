"""Any sample: each image is changed and each label kept, or the call is refused."""

from types import SimpleNamespace

import pytest
import torch

from physaug_cuda import PhysAug
from tests.api.samples import COLOUR_IMAGES, IMAGES, LABELS, LOOKALIKES, MAPS, is_changed
from tests.fuzzing import EFFORT

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies

SEEDED = hypothesis.settings(
    max_examples=500 * EFFORT, derandomize=True, database=None, deadline=None
)
PAIR = st.tuples(st.sampled_from(list(IMAGES)), st.sampled_from(list(LABELS)))


def made(kinds):
    torch.manual_seed(0)
    return [(IMAGES | LABELS)[kind]() for kind in kinds]


def assert_right(kinds, parts, outs):
    for kind, before, after in zip(kinds, parts, outs, strict=True):
        assert is_changed(before, after) if kind in IMAGES else after is before, kind


def assert_right_or_refused(kinds, call):
    parts = made(kinds)
    try:
        outs = call(PhysAug(), parts)
    except ValueError as error:
        if "cannot tell" not in str(error):
            raise
    else:
        assert_right(kinds, parts, outs)


def flat(nested):
    return [part for inner in nested for part in inner]


UNNAMED = [
    lambda aug, parts: aug(*parts),
    lambda aug, parts: aug({f"x{i}": part for i, part in enumerate(parts)}).values(),
    lambda aug, parts: flat(aug((parts[0],), tuple(parts[1:]), "id")[:2]),
    lambda aug, parts: aug([tuple(parts), tuple(parts)])[1],
    lambda aug, parts: [x[1] for x in aug(*((part, part) for part in parts))],
]


@SEEDED
@hypothesis.given(
    st.sampled_from(list(COLOUR_IMAGES)),
    st.lists(st.sampled_from([*COLOUR_IMAGES, *LABELS]), min_size=1, max_size=3),
    st.sampled_from(UNNAMED),
    st.randoms(),
)
def test_colour_images_and_labels_in_any_order(image, others, call, random):
    kinds = [image, *others]
    random.shuffle(kinds)
    assert_right_or_refused(kinds, call)


@SEEDED
@hypothesis.given(PAIR, st.sampled_from(UNNAMED))
def test_any_image_before_its_label(kinds, call):
    assert_right_or_refused(kinds, call)


@SEEDED
@hypothesis.given(st.sampled_from(list(IMAGES)), st.integers(2, 3), st.sampled_from(UNNAMED))
def test_several_images_of_a_kind(kind, count, call):
    assert_right_or_refused([kind] * count, call)


def test_a_list_of_a_colour_image_and_any_label_that_is_not_its_twin():
    for image in COLOUR_IMAGES:
        for label in LABELS.keys() - LOOKALIKES.keys():
            assert_right_or_refused([image, label], lambda aug, parts: aug(parts))
            assert_right_or_refused([label, image], lambda aug, parts: aug(parts))


@SEEDED
@hypothesis.given(
    st.dictionaries(st.sampled_from(["image", "img", "pixel_values"]), PAIR, min_size=1),
    st.dictionaries(st.sampled_from(["mask", "masks", "label", "depth", "flow"]), PAIR),
    st.sampled_from(list(MAPS | LOOKALIKES)),
    st.randoms(),
)
def test_named_parts_are_never_refused(images, labels, segmentation, random):
    named = [(key, pair[0]) for key, pair in images.items()] + [("segmentation", segmentation)]
    named += [(key, pair[1]) for key, pair in labels.items()]
    random.shuffle(named)
    keys, kinds = zip(*named, strict=True)
    parts = made(kinds)
    assert_right(kinds, parts, PhysAug()(dict(zip(keys, parts, strict=True))).values())


def object_of_pixels(aug, parts):
    out = aug({"image": parts[0], "mask": SimpleNamespace(pixels=parts[1])})
    return out["image"], out["mask"].pixels


def nested(outer, inner):
    def call(aug, parts):
        out = aug({outer: {inner: parts[1]}, "image": parts[0]})
        return out["image"], out[outer][inner]

    return call


@SEEDED
@hypothesis.given(
    PAIR,
    st.sampled_from(
        [
            nested("masks", "frame0"),
            nested("segmentation", "rgb"),
            nested("depth", "image"),
            object_of_pixels,
            lambda aug, parts: aug(tuple(parts), ("a", 1))[0],
        ]
    ),
)
def test_a_label_with_something_of_an_image_is_never_changed(kinds, call):
    assert_right_or_refused(kinds, call)


def test_an_image_within_a_labels_name_is_never_skipped():
    for kind in COLOUR_IMAGES:
        assert_right_or_refused([kind, kind], nested("target", "image"))
        image, mask = made([kind, next(iter(MAPS))])
        out = PhysAug()({"segmentation": {"image": image, "mask": mask}})["segmentation"]
        assert is_changed(image, out["image"])
        assert out["mask"] is mask


def test_coordinates_named_pixels_pass():
    sample = {"image": torch.rand(3, 20, 30), "pixels": torch.rand(20, 2).numpy()}
    out = PhysAug()(sample)
    assert out["pixels"] is sample["pixels"]
    assert is_changed(sample["image"], out["image"])


def test_an_object_with_a_list_of_images_beside_a_map():
    sample = SimpleNamespace(images=list(torch.rand(2, 3, 20, 30)), valid=torch.rand(1, 20, 30))
    out = PhysAug()(sample)
    assert out.valid is sample.valid
    assert all(map(is_changed, sample.images, out.images))
