import pytest

from detectors.data import open_dataset
from detectors.data.images import check_images, read_sample
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    HEIGHT,
    WIDTH,
    kinds,
    names,
    photo,
    voc_object,
    voc_sample,
    voc_xml,
    write,
)

PART = voc_object("hand", (1, 1, 5, 5)).replace("object>", "part>")


@pytest.mark.parametrize(
    "xml",
    [
        voc_xml(voc_object()),
        voc_xml(voc_object(), size=None),
        voc_xml(voc_object(), size=(0, 0)),
        voc_xml("<filename>b.jpg</filename>", voc_object()),
        voc_xml(voc_object(corners=("16.", "11.0", " 45 ", "3e1"))),
        voc_xml(voc_object(extra=PART)),
        voc_xml(voc_object(" cat\n", extra="<difficult/>")),
        "\ufeff" + voc_xml(voc_object()).replace("\n", "\r\n"),
        voc_xml(voc_object()).encode("utf-16"),
    ],
    ids=["plain", "no size", "size 0", "filename", "decimals", "part", "blanks", "BOM", "UTF-16"],
)
def test_spellings_of_one_annotation(tmp_path, xml):
    photo(tmp_path / "JPEGImages/a.JPG")
    write(tmp_path / "Annotations/a.xml", xml)
    dataset = open_dataset(tmp_path)
    (sample,) = dataset.split("train")
    assert (dataset.format, dataset.classes, dataset.problems) == ("voc", ["cat"], [])
    assert (sample.path.name, sample.size) == ("a.JPG", (HEIGHT, WIDTH))
    assert (sample.boxes.tolist(), sample.areas.tolist()) == ([BOX], [600])
    assert not sample.difficult.any()


def test_bad_boxes_are_repaired_or_left_out_and_reported_by_line(tmp_path):
    corners = [(1, 1, 60, 40), (0, 1, 61, 40), (5, 5, 5, 5), (9, 5, 5, 9), (70, 5, 80, 9)]
    path = voc_sample(tmp_path, "a", *(voc_object(corners=x) for x in corners))
    dataset = open_dataset(tmp_path)
    assert dataset.split("train")[0].boxes.tolist() == [[0, 0, 60, 40]] * 2
    assert [(x.kind, x.where) for x in dataset.problems] == [
        ("box past the image's edge (clipped)", f"{path}:4"),
        ("box of zero or negative size (left out)", f"{path}:5"),
        ("box of zero or negative size (left out)", f"{path}:6"),
        ("box outside the image (left out)", f"{path}:7"),
    ]


def test_lists_make_the_splits_and_labels_follow_names(tmp_path):
    root = tmp_path / "VOCdevkit" / "VOC2007"
    voc_sample(root, "a", voc_object("zebra\xa0 foal"))
    photo(root / "JPEGImages/b.jpg")
    voc_sample(root, "c 猫", voc_object("ant", extra="<difficult>1</difficult>"))
    write(root / "Annotations/._a.xml", b"\0\5")
    lists = {"train": "c 猫\nb\na\na\n", "trainval": "a.jpg", "Valid": "a", "ant_train": "a -1"}
    for name, text in lists.items():
        write(root / f"ImageSets/Main/{name}.txt", text)
    dataset = open_dataset(tmp_path)
    assert names(dataset) == {"train": ["a", "c 猫"], "val": ["a"], "trainval": ["a"]}
    assert dataset.classes == ["ant", "zebra foal"]
    assert [(*x.labels, *x.difficult) for x in dataset.split("train")] == [(1, False), (0, True)]
    assert kinds(dataset) == {
        "image listed twice (read once)": 1,
        "image that is not labelled, or is in no split (left out)": 1,
        "class has only difficult or iscrowd boxes (all ignored)": 1,
        "image is both trained and tested on": 1,
    }


@pytest.mark.parametrize(
    ("images", "annotations"),
    [("{}", "{}"), ("images/{}", "annotations/{}"), ("{}/image", "{}/box")],
)
def test_folders_make_the_splits(tmp_path, images, annotations):
    for split, name in (("train", "a"), ("valid", "b")):
        photo(tmp_path / images.format(split) / f"{name}.png")
        write(tmp_path / annotations.format(split) / f"{name}.xml", voc_xml(voc_object()))
    write(tmp_path / annotations.format("train") / "deleted.xml", voc_xml())
    dataset = open_dataset(tmp_path)
    assert names(dataset) == {"train": ["a"], "val": ["b"]}
    assert kinds(dataset) == {"label file without an image (left out)": 1}


def test_a_listed_image_that_is_missing_stops_a_job_before_it_starts(tmp_path):
    write(tmp_path / "Annotations/a.xml", voc_xml(voc_object()))
    write(tmp_path / "ImageSets/Main/train.txt", "a")
    dataset = open_dataset(tmp_path)
    assert kinds(dataset) == {"image is missing": 1}
    with pytest.raises(InputError, match=r"a\.jpg: No such file"):
        check_images(dataset.split("train"))


@pytest.mark.parametrize(
    ("declared", "size", "problems"),
    [
        ((40, 60), (40, 60), 0),
        ((60, 40), (60, 40), 0),
        (None, (60, 40), 0),
        ((20, 30), (40, 60), 1),
    ],
)
def test_the_declared_size_tells_which_way_up_a_photo_was_labelled(
    tmp_path, declared, size, problems
):
    voc_sample(tmp_path, "a", size=declared)
    photo(tmp_path / "JPEGImages/a.jpg", 40, 60, orientation=6)
    dataset = open_dataset(tmp_path)
    assert read_sample(dataset.split("train")[0]).shape == (*size, 3)
    assert len(dataset.problems) == problems


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("", ":1: this is not XML"),
        (voc_xml("<object>"), ":4: this is not XML"),
        ("<html/>", ":1: expected VOC's"),
        (voc_xml("<object/>"), ":3: an <object> needs"),
        (voc_xml(voc_object(corners=("1,5", 1, 9, 9))), ":3: xmin must be a number, but is '1,5'"),
        (voc_xml(voc_object(corners=(1, 1, "nan", 9))), ":3: xmax must be a number"),
        (voc_xml(size=(10**6, 10**6)), ":2: .* past the limit"),
        ('<!DOCTYPE a [<!ENTITY a "x">]>\n<annotation>&a;</annotation>', ":1: XML entities"),
        ('<!DOCTYPE a SYSTEM "a.dtd">\n<annotation>&a;</annotation>', ":2: this is not XML"),
        ('<?xml version="1.0" encoding="x-y"?><annotation/>', ":1: .* encoding"),
        (voc_xml(voc_object(corners=(0.1, 0.1, 0.5, 0.5))), ":3: corners must be pixels"),
    ],
)
def test_refusals_name_the_file_and_line(tmp_path, xml, message):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", xml)
    with pytest.raises(InputError, match=rf"a\.xml{message}"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("encoding", ["gb2312", "shift_jis", "big5"])
def test_legacy_encodings(tmp_path, encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{voc_xml(voc_object("人"))}'
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", xml.encode(encoding))
    assert open_dataset(tmp_path).classes == ["人"]


@pytest.mark.parametrize(
    ("size", "box"), [((20, 30), [7.5, 5, 22.5, 15]), ((13, 20), [5, 3.25, 15, 9.75])]
)
def test_boxes_follow_a_resized_image(tmp_path, size, box):
    voc_sample(tmp_path, "a", voc_object())
    photo(tmp_path / "JPEGImages/a.jpg", *size)
    dataset = open_dataset(tmp_path)
    (sample,) = dataset.split("train")
    assert (sample.size, sample.boxes[0].tolist()) == (size, pytest.approx(box))
    assert (sample.areas[0], len(dataset.problems)) == (pytest.approx(size[0] * size[1] / 4), 1)


@pytest.mark.parametrize("declared", [(60, 40), (40, 40), (1, 1), (20, 30)])
def test_a_size_that_no_resizing_explains_is_refused(tmp_path, declared):
    voc_sample(tmp_path, "a", voc_object(), size=declared)  # the box lies outside the last one
    with pytest.raises(InputError, match=r"a\.jpg is 60×40"):
        open_dataset(tmp_path)
