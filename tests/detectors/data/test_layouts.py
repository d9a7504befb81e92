"""Folders as tools and people lay them out: every image finds its label and its split."""

import pytest

from detectors.data import open_dataset
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    ROW,
    coco_file,
    expand,
    lay_out,
    names,
    places,
    voc_object,
    voc_xml,
)

A, B, AB = coco_file(["a.jpg"]), coco_file(["b.jpg"]), coco_file(["a.jpg", "b.jpg"])
CAT = {"classes.txt": "cat"}
VOC = "Annotations/{a,b}.xml JPEGImages/{a,b}.jpg"
ONE, TWO = {"train": "a b"}, {"train": "a", "val": "b"}

# What is written, and then each split's samples.
CLEAN = {
    "CVAT COCO, all tasks": (
        "images/{Train,Validation,night}/a.jpg",
        {"annotations/{instances,labels,stuff,image_info}_{Train,Validation,night}.json": A},
        {"train": "a", "val": "a", "night": "a"},
    ),
    "CVAT COCO, one subset": (
        "images/default/{a,b}.jpg",
        {"annotations/instances_default.json": AB},
        ONE,
    ),
    "CVAT VOC": (
        VOC,
        "Segmentation{Class,Object}/a.png",
        {
            "ImageSets/{Main,Action,Layout,Segmentation}/train.txt": "a",
            "ImageSets/{Main,Action,Layout,Segmentation}/night.txt": "b",
            "ImageSets/Main/cat_train.txt": "a  1",
            "ImageSets/Main/cat_night.txt": "b -1",
            "labelmap.txt": "# label:color_rgb:parts:actions\ncat:128,0,0::",
        },
        {"train": "a", "night": "b"},
    ),
    "CVAT Darknet": (
        "obj_{Train,night}_data/a.{jpg,txt}",
        {
            "obj.data": "Train = data/Train.txt\nnight = data/night.txt\nnames = data/obj.names\n"
            "backup = backup/",
            "obj.names": "cat",
            "Train.txt": "data/obj_Train_data/a.jpg",
            "night.txt": "data/obj_night_data/a.jpg",
        },
        {"train": "a", "night": "a"},
    ),
    "Label Studio YOLO": (
        "images/{a,b}.jpg labels/{a,b}.txt",
        CAT | {"notes.json": {"categories": [{"id": 0, "name": "cat"}], "info": {}}},
        ONE,
    ),
    "Label Studio VOC": ("images/{a,b}.jpg Annotations/{a,b}.xml", ONE),
    "Label Studio COCO, paths of its server": (
        "images/{a,b}.jpg",
        {"result.json": coco_file(["/data/upload/1/a.jpg", "/data/upload/2/b.jpg"])},
        {"train": "data/upload/1/a data/upload/2/b"},
    ),
    "FiftyOne VOC": ("data/{a,b}.jpg labels/{a,b}.xml", ONE),
    "FiftyOne VOC, splits": (
        "{train,validation}/data/a.jpg {train,validation}/labels/a.xml",
        {"train": "a", "val": "a"},
    ),
    "FiftyOne COCO": ("data/{a,b}.jpg", {"labels.json": AB}, ONE),
    "FiftyOne YOLOv4": (
        "data/{a,b}.{jpg,txt}",
        {"obj.names": "cat", "images.txt": "data/a.jpg\ndata/b.jpg"},
        ONE,
    ),
    "FiftyOne YOLOv5": (
        "images/{train,night}/a.jpg labels/{train,night}/a.txt",
        {"dataset.yaml": "path: /x\ntrain: ./images/train/\nnight: ./images/night/\nnames: [cat]"},
        {"train": "a", "night": "a"},
    ),
    "VoTT": (
        VOC,
        {
            "ImageSets/Main/{cat,my_dog}_train.txt": "a.jpg 1",
            "ImageSets/Main/{cat,my_dog}_val.txt": "b.jpg -1",
            "pascal_label_map.pbtxt": "item { id: 1 name: 'cat' }",
        },
        TWO,
    ),
    "VoTT, no test share": (VOC, {"ImageSets/Main/{cat,dog}.txt": "a.jpg 1\nb.jpg -1"}, ONE),
    "Roboflow VOC": (
        "train/a.{jpg,xml} valid/b.{jpg,xml}",
        {"README.{dataset,roboflow}.txt": "Boxes (bbox) of a.jpg"},
        TWO,
    ),
    "Roboflow Darknet": (
        "train/a.{jpg,txt} valid/b.{jpg,txt}",
        {"{train,valid}/_darknet.labels": "cat"},
        TWO,
    ),
    "labelImg, another folder": (
        "photos/{a,b}.jpg marks/{a,b}.txt",
        {"marks/classes.txt": "cat"},
        ONE,
    ),
    "Ultralytics autosplit": (
        "images/{a,b}.jpg labels/{a,b}.txt",
        CAT | {"autosplit_train.txt": "./images/a.jpg", "autosplit_val.txt": "./images/b.jpg"},
        {"labels.cache": b"\x93NUMPY"},
        TWO,
    ),
    "PaddleDetection": (
        VOC,
        {"train.txt": "./JPEGImages/a.jpg ./Annotations/a.xml", "label_list.txt": "cat"},
        {"val.txt": "JPEGImages/b.jpg Annotations/b.xml"},
        TWO,
    ),
    "DAWN, one weather": ("{a,b}.jpg Fog_PASCAL_VOC/{a,b}.xml", ONE),
    "DAWN": (
        "{Fog,Rain}/a.jpg Fog/Fog_PASCAL_VOC/a.xml Rain/Rain_PASCAL_VOC/a.xml",
        {"Fog": "a", "Rain": "a"},
    ),
    "conditions": (
        "{train,tune/clear,tune/fog,test/fog}/a.jpg",
        {"{train,tune/clear,tune/fog,test/fog}/annotations.json": A},
        {"train": "a", "test/fog": "a", "tune/clear": "a", "tune/fog": "a"},
    ),
    "a COCO file for each video": (
        "{train/x,train/y,val/z}/a.jpg",
        {"{train/x,train/y,val/z}/annotations.json": A},
        {"train": "x/a y/a", "val": "z/a"},
    ),
    "COCO, one folder of any name": (
        "frames/{a,b}.jpg",
        {"annotations/train.json": A, "annotations/val.json": B},
        TWO,
    ),
    "COCO, a copy in each folder": (
        "{fog/3,fog/5}/{a,b}.jpg",
        {"annotations.json": AB},
        {"fog/3": "a b", "fog/5": "a b"},
    ),
    "COCO, two years": (
        "train{2014,2017}/a.jpg",
        {"annotations/{instances,captions,person_keypoints}_train{2014,2017}.json": A},
        {"train2014": "a", "train2017": "a"},
    ),
    "COCO, two of val": (
        "{train,val,val_night}/a.jpg",
        {"annotations/{train,val,val_night}.json": A},
        {"train": "a", "val": "a", "val_night": "a"},
    ),
    "a folder beside train": (
        "images/{train,night,test_fog}/a.jpg labels/{train,night,test_fog}/a.txt",
        CAT,
        {"train": "a", "night": "a", "test_fog": "a"},
    ),
    "a folder that data.yaml does not name": (
        "{train,night}/images/a.jpg {train,night}/labels/a.txt",
        {"data.yaml": "train: train/images\nnames: [cat]\nroboflow: {url: 'https://x/y'}"},
        {"train": "a", "night": "a"},
    ),
    "a data.yaml for each condition": (
        "{day,night}/{train,val}/a.{jpg,txt}",
        {"{day,night}/data.yaml": "train: train\nval: val\nnames: [cat]"},
        dict.fromkeys(expand("{day,night}/{train,val}"), "a"),
    ),
    "a list for each condition": (
        "images/{a,b}.jpg labels/{a,b}.txt",
        CAT | {"train.txt": "images/a.jpg", "night.txt": "images/b.jpg"},
        {"train": "a", "night": "b"},
    ),
    "no train": (
        "{day,night}/images/a.jpg {day,night}/labels/a.txt",
        CAT,
        {"day": "a", "night": "a"},
    ),
    "videos": ("images/{x,y}/a.jpg labels/{x,y}/a.txt", CAT, {"train": "x/a y/a"}),
    "videos in splits": (
        "{train,val}/{x,y}/a.{jpg,xml}",
        {"train": "x/a y/a", "val": "x/a y/a"},
    ),
    "videos in lists": (
        "JPEGImages/{x,y}/a.jpg Annotations/{x,y}/a.xml",
        {"ImageSets/Main/train.txt": "x/a", "ImageSets/Main/val.txt": "y/a"},
        {"train": "x/a", "val": "y/a"},
    ),
    "one folder of labels": ("images/train/a.jpg images/val/b.jpg Annotations/{a,b}.xml", TWO),
    "other words": ("rgb/{train,val}/a.jpg marks/{train,valid}/a.xml", {"train": "a", "val": "a"}),
    "one word for each folder": (
        "{train,val}_images/a.jpg {train,val}_labels/a.txt",
        CAT,
        {"train": "a", "val": "a"},
    ),
    "two years of VOC": (
        "VOC{2007,2012}/JPEGImages/a.jpg VOC{2007,2012}/Annotations/a.xml",
        {"VOC2007/ImageSets/Main/test.txt": "a", "VOC2012/ImageSets/Main/train.txt": "a"},
        {"train": "a", "test": "a"},
    ),
    "images that are named like a licence": (
        "images/{license_1,readme}.jpg labels/{license_1,readme}.txt",
        CAT | {"LICENSE.txt": "Boxes (bbox) of a.jpg"},
        {"train": "license_1 readme"},
    ),
    "Label Studio COCO, a project's number": (
        "images/a.jpg",
        {"result.json": coco_file(["images/7/a.jpg"])},
        {"train": "images/7/a"},
    ),
    "a NAS's thumbnails": ("{a,b}.{jpg,xml} @eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", ONE),
    "only val, in a wrapper": ("set/val/x/a.{jpg,xml}", {"val": "x/a"}),
}


@pytest.mark.parametrize("layout", CLEAN)
def test_clean_layouts(tmp_path, layout):
    *parts, expected = CLEAN[layout]
    dataset = open_dataset(lay_out(tmp_path, *parts))
    assert names(dataset) == {split: x.split() for split, x in expected.items()}
    assert (dataset.classes, dataset.problems) == (["cat"], [])
    samples = [x for split in dataset.splits.values() for x in split]
    assert all(x.boxes.tolist() == [BOX] for x in samples)
    assert len({x.path for x in samples}) == len(samples)


# What is added to a clean data set. Each file must be named in a problem.
@pytest.mark.parametrize(
    "stray",
    [
        {"extra/c.jpg": None},
        {"cover.png": None},
        {"train/c.HEIC": b"\0"},
        {"more/c.xml": None},
        {"more/c.txt": None},
        {"more/a.json": {"shapes": []}},
        {"cvat/annotations.xml": '<annotations><image name="c"><box xtl="1"/></image>'},
        {"_annotations.csv": "filename,class,xmin,ymin,xmax,ymax\n"},
        {"bdd.json": [{"name": "c.jpg", "labels": []}]},
        {"more/cats.tfrecord": b"\0"},
        {"hard.txt": "a\n"},
        {"blurry_train.txt": "train/a.jpg\n"},
    ],
    ids=lambda x: next(iter(x)),
)
@pytest.mark.parametrize(
    "clean",
    [["train/a.{jpg,xml}"], ["train/a.{jpg,txt}", CAT], ["train/a.jpg", {"train.json": A}]],
    ids=["voc", "yolo", "coco"],
)
def test_what_is_not_read_is_reported(tmp_path, clean, stray):
    dataset = open_dataset(lay_out(tmp_path, *clean, stray))
    assert (names(dataset), places(dataset)) == ({"train": ["a"]}, [*stray])


@pytest.mark.parametrize(
    ("parts", "kind", "reported"),
    [
        (["a.jpg Fog_PASCAL_VOC/a.xml Fog_YOLO_darknet/a.txt"], "voc", ["Fog_YOLO_darknet/a.txt"]),
        (["images/a.jpg yolo/a.txt", {"annotations.json": A}], "coco", ["yolo/a.txt"]),
        (["images/a.jpg xml/a.xml labels/a.txt", CAT], "yolo", ["xml/a.xml"]),
        (["images/a.jpg labels{,_old}/a.txt", CAT], "yolo", ["labels_old/a.txt"]),
        (["{JPEGImages,images}/a.jpg Annotations/a.xml"], "voc", ["images/a.jpg"]),
        (["images/a.jpg {labels,annotations}/a.txt", CAT], "yolo", ["annotations/a.txt"]),
        (["images/a.{jpg,txt} labels/a.txt", CAT], "yolo", ["images/a.txt"]),
        (["train/a.jpg labels/train/a.txt", {"train.json": A}], "coco", ["labels/train/a.txt"]),
        (["a.jpg", {"a.txt": "a photo of a cat", "train.json": A}], "coco", ["a.txt"]),
        (["a.{jpg,xml,txt}", {"data.yaml": "names: [cat]"}], "yolo", ["a.xml"]),
    ],
)
def test_second_copies_are_reported(tmp_path, parts, kind, reported):
    dataset = open_dataset(lay_out(tmp_path, *parts))
    assert (dataset.format, names(dataset), places(dataset)) == (kind, {"train": ["a"]}, reported)


@pytest.mark.parametrize(
    "files",
    [
        "images/{train,val}/a.jpg Annotations/a.xml",
        "images/a.jpg {first,second}/a.xml",
        "a.{jpg,png,xml}",
    ],
)
def test_a_label_that_could_mean_two_things_is_refused(tmp_path, files):
    with pytest.raises(InputError, match="are both"):
        open_dataset(lay_out(tmp_path, files))


def test_a_label_never_crosses_to_another_subset(tmp_path):
    lay_out(tmp_path, "images/{train,val,day}/a.jpg labels/{train,test,night}/a.txt", CAT)
    dataset = open_dataset(tmp_path)
    assert {x: len(y[0].boxes) for x, y in dataset.splits.items()} == {"train": 1, "val": 0}
    assert places(dataset) == expand("images/{day,val}/a.jpg") + expand("labels/{night,test}/a.txt")


@pytest.mark.parametrize("key", ["", "test: images/test"])
def test_predictions_are_not_taken_for_the_truth(tmp_path, key):
    lay_out(tmp_path, "images/{train/a,test/b}.jpg labels/train/a.txt predictions/test/b.txt")
    lay_out(tmp_path, {"data.yaml": f"train: images/train\nnames: [cat]\n{key}"})
    dataset = open_dataset(tmp_path)
    assert len(dataset.split("test")[0].boxes) == 0
    assert places(dataset) == ["images/test/b.jpg", "predictions/test/b.txt"]


@pytest.mark.parametrize(
    "parts",
    [
        ["train/a.{jpg,xml} old/b.jpg", {"old/b.xml": "<annotation><object>"}],
        ["train/a.{jpg,xml} old/b.jpg", {"old/b.xml": voc_xml(voc_object("ant"))}],
        ["train/a.{jpg,txt} old/b.jpg", CAT, {"old/b.txt": "0 0.5 0.5 0.2 0.2 0.93"}],
        ["train/a.{jpg,txt} old/b.txt", CAT, {"old/b.jpg": "junk"}],
        ["train/a.jpg", {"train.json": A, "old.json": {"images": [{}], "categories": []}}],
        ["{train/a,old/b}.jpg", {"train.json": A, "old.json": coco_file(["b.jpg"], [(1, "ant")])}],
    ],
)
def test_a_further_subset_neither_stops_the_others_nor_changes_their_classes(tmp_path, parts):
    dataset = open_dataset(lay_out(tmp_path, *parts))
    assert (dataset.classes, dataset.split("train")[0].labels.tolist()) == (["cat"], [0])
    assert not any(len(x.boxes) for x in dataset.splits.get("old", []))
    assert places(dataset)
    assert all("old" in x for x in places(dataset))


def test_one_outdated_list_of_classes_does_not_overrule_the_index(tmp_path):
    lay_out(tmp_path, "images/a.jpg labels/a.txt", {"labels/classes.txt": "dog\ncat"})
    dataset = open_dataset(lay_out(tmp_path, {"data.yaml": "train: images\nnames: [cat, dog]"}))
    assert dataset.split("train")[0].labels.tolist() == [0]
    assert places(dataset) == ["labels/classes.txt"]


def test_urpcs_names_alone_do_not_shift_the_ids(tmp_path):
    classes = {"classes.txt": "echinus\nstarfish\nholothurian\nscallop\nwaterweeds"}
    lay_out(tmp_path, "images/a.jpg", {"labels/a.txt": "1" + ROW[1:]}, classes)
    assert open_dataset(tmp_path).split("train")[0].labels.tolist() == [1]


def test_links(tmp_path):
    lay_out(tmp_path, VOC)
    (tmp_path / "images").symlink_to("JPEGImages")
    (tmp_path / "night").symlink_to("unmounted")
    dataset = open_dataset(tmp_path)
    assert (names(dataset), places(dataset)) == ({"train": ["a", "b"]}, ["night"])


def test_our_own_results_inside_a_data_set_are_not_part_of_it(tmp_path):
    lay_out(tmp_path, "train/a.{jpg,txt} out/{train2017,type1}/a.{jpg,txt}", CAT)
    lay_out(tmp_path, {"out/.physaug-detect": "{}"})
    dataset = open_dataset(tmp_path)
    assert (names(dataset), places(dataset)) == ({"train": ["a"]}, ["out"])


def test_a_format_that_is_not_read_is_named(tmp_path):
    lay_out(tmp_path, "a.jpg", {"a.json": {"shapes": []}})
    with pytest.raises(InputError, match=r"found no data set.*a\.json"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("how", ["link", "copy"])
def test_leaks_are_found_by_content(tmp_path, how):
    lay_out(tmp_path, "{train,val,night}/a.{jpg,xml} {val,night,trainval}/b.xml")
    original = tmp_path / "train/a.jpg"
    for path in expand("{val,night,trainval}/b.jpg"):
        if how == "link":
            (tmp_path / path).symlink_to(original)
        else:
            (tmp_path / path).write_bytes(original.read_bytes())
    assert places(open_dataset(tmp_path)) == ["night/b.jpg", "val/b.jpg"]


@pytest.mark.parametrize("settings", [{}, {"data.yaml": "names: [cat, dog]"}])
def test_each_split_has_its_own_order_of_classes(tmp_path, settings):
    lists = {"train/labels/classes.txt": "cat\ndog", "val/labels/classes.txt": "dog\ncat"}
    lay_out(tmp_path, "{train,val}/images/a.jpg train/labels/a.txt", lists, settings)
    dataset = open_dataset(lay_out(tmp_path, {"val/labels/a.txt": ROW + "1" + ROW[1:]}))
    assert dataset.classes == ["cat", "dog"]
    assert [x.labels.tolist() for (x,) in dataset.splits.values()] == [[0], [1, 0]]
    if not settings:
        with pytest.raises(InputError, match=r"test needs a classes\.txt"):
            open_dataset(lay_out(tmp_path, "test/a.{jpg,txt}"))


@pytest.mark.parametrize(
    ("written", "there", "found"),
    [
        ("night/a.jpg", "a.jpg", [None]),
        ("b.jpg night/a.jpg", "images/{a,b}.jpg", ["images/b.jpg", None]),
        ("cam/b.jpg night/cam/a.jpg", "cam/{a,b}.jpg", ["cam/b.jpg", None]),
        ("/x/day/b.jpg /x/night/a.jpg", "day/b.jpg a.jpg", ["day/b.jpg", None]),
        ("/x/day/a.jpg /x/night/a.jpg", "a.jpg", [None, None]),
        ("/x/test/images/a.jpg", "images/a.jpg", [None]),
        ("old/images/a.jpg", "images/a.jpg", ["images/a.jpg"]),
        ("C:\\shots\\a.jpg", "images/a.jpg", ["images/a.jpg"]),
        ("..\\JPEGImages\\a.jpg", "a.jpg", ["a.jpg"]),
    ],
)
def test_a_missing_image_is_not_replaced_by_another_of_its_name(tmp_path, written, there, found):
    lay_out(tmp_path, there, {"annotations.json": coco_file(written.split())})
    samples = sorted(open_dataset(tmp_path).split("train"), key=lambda x: x.image_id)
    assert [x.path if x.path.exists() else None for x in samples] == [
        x and tmp_path / x for x in found
    ]


def test_a_missing_coco_image_is_not_taken_from_another_split(tmp_path):
    lay_out(tmp_path, "train/{a,b}.jpg val/a.jpg b.jpg", {"{train,val,test}.json": AB})
    dataset = open_dataset(tmp_path)
    assert dataset.split("val")[1].path == tmp_path / "val/b.jpg"
    assert not any(x.path.is_relative_to(tmp_path / "train") for x in dataset.split("test"))
