import pytest

from detectors.data import open_dataset
from detectors.data.images import check_images
from physaug_cuda.io import InputError
from tests.detectors.data.support import BOX, coco_file, lay_out, names
from tests.detectors.data.test_bdd import frame, single
from tests.detectors.data.test_kitti import CAR, DOWNLOAD

YAML = "train: images/train\nval: images/val\nnames: [cat]"
LABELS = {
    "coco": {"val.json": coco_file()},
    "bdd": {"det_val.json": [frame("a")]},
    "bdd by image": {"labels/val/a.json": single("a")},
    "kitti": {"labels/val/a.txt": CAR},
    "voc": {"Annotations/a.xml": None, "ImageSets/Main/val.txt": "a"},
    "yolo": {"labels/val/a.txt": None, "classes.txt": "cat"},
    "data.yaml": {"labels/val/a.txt": None, "data.yaml": YAML},
}


@pytest.mark.parametrize("kind", LABELS)
def test_every_format(tmp_path, kind):
    root = lay_out(tmp_path / "set", LABELS[kind])
    far = lay_out(tmp_path / "far", "100k/val/{a,b}.jpg", "100k/train/c.jpg")
    indexes = [*root.glob("*.json"), *root.glob("*.yaml")]
    for source in (root, *indexes):
        with pytest.raises(InputError, match="--images"):
            check_images(open_dataset(source).split("val"))
        for images in (far, far / "100k", far / "100k/val"):
            dataset = open_dataset(source, images)
            [sample] = dataset.split("val")
            assert sample.path == far / "100k/val/a.jpg"
            assert (sample.boxes.tolist(), dataset.problems) == ([BOX], [])
    with pytest.raises(InputError, match="--images"):
        open_dataset(root, far / "100k/train")
    lay_out(root, "images/{val/a,train/d}.jpg")
    own, passed = open_dataset(root), open_dataset(root, far)
    assert passed.split("val")[0].path == root / "images/val/a.jpg"
    assert (names(passed), passed.problems) == (names(own), own.problems)


@pytest.mark.parametrize("kind", LABELS)
def test_an_ambiguous_name_is_refused(tmp_path, kind):
    far = lay_out(tmp_path / "far", "{fog,snow}/val/a.jpg")
    with pytest.raises(InputError, match="both a match"):
        open_dataset(lay_out(tmp_path / "set", LABELS[kind]), far)


def test_two_labels_do_not_share_an_image(tmp_path):
    lay_out(tmp_path, "set/{day,night}/1.txt far/1.jpg")
    with pytest.raises(InputError, match="both a match"):
        open_dataset(tmp_path / "set", tmp_path / "far")


def test_folders_tell_equal_names_apart(tmp_path):
    lay_out(tmp_path, DOWNLOAD, "training/image_3/000000.png")
    dataset = open_dataset(tmp_path / "training/label_2", tmp_path)
    assert names(dataset) == {"train": ["000000", "000001"]}
    assert {x.path.parent for x in dataset.split("train")} == {tmp_path / "training/image_2"}


def test_a_missing_folder(tmp_path):
    with pytest.raises(InputError, match="--images must be a folder"):
        open_dataset("toy", tmp_path / "none")


def test_dawn_has_its_own_images(tmp_path):
    for x in ("Fog", "Rain", "Sand", "Snow"):
        lay_out(tmp_path / "DAWN" / x, f"{x}.jpg {x}_PASCAL_VOC/{x}.xml {x}_YOLO_darknet/{x}.txt")
    far = lay_out(tmp_path / "far", "Fog.jpg")
    for images in (None, far):
        dataset = open_dataset(tmp_path / "DAWN", images)
        assert (dataset.format, [*dataset.splits]) == ("voc", ["Fog", "Rain", "Sand", "Snow"])
        assert names(open_dataset(tmp_path / "DAWN/Fog", images)) == {"train": ["Fog"]}
