"""Which parts of a sample are images, and which of them share a draw."""

from collections import OrderedDict, UserDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from physaug_cuda import BatchPhysAug, PhysAug, map_images, physaug
from tests.api import samples
from tests.api.samples import array, count_different, ids, is_changed, palette_mask, pil, tensor

Pair = namedtuple("Pair", "mask image")


@dataclass(frozen=True, slots=True)
class Record:
    mask: object
    image: object


def darken(*inputs):
    def apply(colours, gain):
        return (colours * gain).to(colours.dtype)

    return map_images(lambda: 0.9 * float(torch.rand(())), apply, *inputs)


@pytest.fixture(params=[PhysAug(), darken], ids=["PhysAug", "map_images"])
def aug(request):
    return request.param


def test_any_label_that_differs_from_a_colour_image_passes(aug):
    for make_image in samples.COLOUR_IMAGES.values():
        for name, make_label in (samples.PLAIN_LABELS | samples.MAPS).items():
            image, label = make_image(), make_label()
            out, passed = aug(image, label)
            assert is_changed(image, out), name
            assert passed is label, name


@pytest.mark.parametrize("make", samples.IMAGES.values(), ids=samples.IMAGES)
def test_any_image_is_changed_alone_and_beside_a_plain_label(aug, make):
    image = make()
    assert is_changed(image, aug(image))
    for name, make_label in samples.PLAIN_LABELS.items():
        label = make_label()
        out, passed = aug(image, label)
        assert is_changed(image, out), name
        assert passed is label, name


@pytest.mark.parametrize(
    "build",
    [
        lambda **parts: parts,
        OrderedDict,
        UserDict,
        Pair,
        Record,
        SimpleNamespace,
        lambda **parts: defaultdict(list, parts),
        lambda **parts: MappingProxyType(parts),
    ],
)
def test_names_settle_it_in_any_kind_of_record(aug, build):
    def field(record, name):
        return getattr(record, name) if hasattr(record, name) else record[name]

    image, mask = tensor(), ids(3)
    sample = build(mask=mask, image=image)
    out = aug(sample)
    assert type(out) is type(sample)
    assert field(sample, "image") is image
    assert is_changed(image, field(out, "image"))
    assert field(out, "mask") is mask


def test_the_keys_of_common_data_sets(aug):
    images = ["image", "img", "pixel_values", "Image", "left_image", "img2", "rgb", "frames"]
    labels = ["mask", "masks", "label", "gt_seg_map", "depth", "flow", "mask_labels", "target"]
    maps = ["pixel_mask", "depth_image", "image_embedding", "unheard_of"]
    sample = {key: tensor() for key in labels + images} | {key: tensor(1) for key in maps}
    out = aug(sample)
    assert list(out) == list(sample)
    assert [key for key in sample if out[key] is not sample[key]] == images


@pytest.mark.parametrize(
    "parts",
    [
        lambda: (tensor(), tensor()),
        lambda: (pil(), pil()),
        lambda: (tensor(), tensor(3, torch.float32, (9, 9))),
        lambda: (tensor(size=(4, 4)) / 255, tensor(size=(4, 4)) / 255),
        lambda: (tv_tensors.Image(tensor()), tensor()),
        lambda: (array(1), ids().numpy()),
        lambda: (palette_mask(), pil()),
        lambda: (ids().long(), array()),
        lambda: ([array(), ids().numpy()],),
        lambda: ([pil(), palette_mask()],),
        lambda: ([tensor(3, torch.float32), ids(3)],),
        lambda: ({"image": tensor(), "target_image": tensor()},),
        lambda: (v2.ToImage()({"image": pil(), "mask": palette_mask()}),),
    ],
)
def test_what_is_ambiguous_is_refused_and_the_wrapper_named(aug, parts):
    with pytest.raises(ValueError, match=r"cannot tell.*sample\[.*tv_tensors.Mask"):
        aug(*parts())


def test_a_grey_images_mask_is_told_by_its_coarser_values(aug):
    for image, mask in [(pil("L"), palette_mask()), (tensor(1, torch.float32), ids(1))]:
        out, passed = aug(image, mask)
        assert is_changed(image, out)
        assert passed is mask


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_loaders_batch_with_its_labels(aug, count):
    images = torch.stack([tensor()] * count)
    for labels in (ids(count), torch.arange(count), torch.rand(count, 9, 5)):
        out, passed = aug(images, labels)
        assert count_different([images[0], *out]) == count + 1
        assert passed is labels
    assert is_changed(images, aug([images, torch.arange(count)])[0])


def test_a_list_of_an_image_and_its_boxes_is_one_sample(aug):
    for image in (array(), array(1, torch.float32)):
        boxes = np.random.rand(3, 4).astype(np.float32)
        out, passed = aug([image, boxes])
        assert is_changed(image, out)
        assert passed is boxes


BATCHES = {
    "list": lambda aug, images, targets: aug(list(images)),
    "deque": lambda aug, images, targets: aug(deque(images)),
    "two lists": lambda aug, images, targets: aug(list(images), list(targets))[0],
    "zip": lambda aug, images, targets: aug(images, targets)[0],
    "zip as a list": lambda aug, images, targets: aug([images, targets])[0],
    "zip with masks": lambda aug, images, targets: aug(images, (ids(1),) * len(images))[0],
    "pairs": lambda aug, *both: [x for x, _ in aug(list(zip(*both, strict=True)))],
    "dicts": lambda aug, images, targets: [x["img"] for x in aug([{"img": x} for x in images])],
    "named list": lambda aug, images, targets: aug({"images": list(images)})["images"],
}


@pytest.mark.parametrize("call", BATCHES.values(), ids=BATCHES)
@pytest.mark.parametrize("kind", ["tensor", "array", "pil", "Image"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_image_of_a_batch_has_its_own_draw(aug, call, kind, count):
    image, target = samples.IMAGES[kind](), samples.LABELS["detection target"]()
    assert count_different([image, *call(aug, (image,) * count, (target,) * count)]) == count + 1


def test_each_image_of_a_list_has_its_own_coin():
    image = tensor()
    assert 15 < sum(is_changed(image, out) for out in PhysAug(p=0.5)([image] * 60)) < 45


def test_a_list_may_be_ragged_of_mixed_types_or_empty(aug, device):
    images = [tensor(size=(5, 2)).to(device), array(), pil("RGBA")]
    assert all(map(is_changed, images[1:], aug(images)[1:]))
    assert aug([]) == []


def test_the_views_of_a_scene_share_a_draw(aug):
    view = tv_tensors.Image(tensor())
    assert count_different([view, *aug(view, view)]) == 2
    assert count_different([view, *aug((view, view), {"labels": torch.ones(2)})[0]]) == 2
    assert count_different([view, *aug({"image": pil(), "img2": view}).values()]) == 3
    pairs = aug([(view, view), (view, view)])
    sides = aug({"left": [view, view], "right": [view, view]}).values()
    for scenes in (pairs, list(zip(*sides, strict=True))):
        assert [count_different(scene) for scene in scenes] == [1, 1]
        assert count_different(left for left, _ in scenes) == 2


def test_views_of_any_size_dtype_and_channels_get_the_first_ones_draw(device):
    aug, first, other = PhysAug("paper"), tensor(), tensor(3, torch.float32, (9, 30)).to(device)
    torch.manual_seed(1)
    params = aug.sample(1)
    torch.manual_seed(1)
    outs = aug(*map(tv_tensors.Image, (first, other, other[:1], torch.stack([first] * 2))))
    assert torch.equal(outs[0], physaug(first, params))
    assert torch.equal(outs[1], physaug(other, params))
    torch.testing.assert_close(outs[2], outs[1][:1])
    assert count_different([first, outs[0], *outs[3]]) == 4  # a batch still draws for each


def test_typed_labels_alone_pass(aug):
    mask = tv_tensors.Mask(ids(3))
    assert aug(mask) is mask
    assert aug({"masks": mask, "ids": torch.ones(3)})["masks"] is mask


def test_objects_that_refer_to_each_other(aug):
    @dataclass
    class Frame:
        image: object
        neighbours: list

    frame = Frame(tensor(), [])
    frame.neighbours.append(frame)
    assert is_changed(frame.image, aug(frame).image)


@pytest.mark.parametrize("inputs", [(), ("cat.jpg",), (None,), ({"mask": ids(3)},), ([[1, 2]],)])
def test_a_sample_with_no_image_is_refused(aug, inputs):
    with pytest.raises(TypeError, match="found no image"):
        aug(*inputs)


def test_what_takes_only_images_refuses_a_label():
    mask = tv_tensors.Mask(ids(3))
    for call in (
        lambda: BatchPhysAug()([tensor(), mask]),
        lambda: BatchPhysAug()(tv_tensors.Mask(ids(2, 3))),
        lambda: physaug(mask, PhysAug().sample(1)),
    ):
        with pytest.raises(TypeError, match="Mask is a label"):
            call()
    with pytest.raises(ValueError, match="cannot tell"):
        BatchPhysAug()([pil(), palette_mask()])
