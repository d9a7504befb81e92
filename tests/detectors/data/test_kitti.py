import numpy as np
import pytest

from detectors.data import open_dataset
from detectors.data.records import Detections
from detectors.evaluation.metrics import score_detections
from physaug_cuda.io import InputError
from tests.detectors.data.support import BOX, lay_out, names, places

CAR = "Car 0.00 0 -1.58 15.00 10.00 45.00 30.00 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n"
DONT_CARE = "DontCare -1 -1 -10 46.00 0.00 60.00 40.00 -1 -1 -1 -1000 -1000 -1000 -10\n"
DOWNLOAD = {
    "{training,testing}/image_2/00000{0,1}.png": None,
    "{training,testing}/calib/00000{0,1}.txt": "P0:" + " 7.07e+02" * 12,
    "training/label_2/00000{0,1}.txt": CAR,
}
TESTING = ["testing/image_2/000000.png", "testing/image_2/000001.png"]


def test_the_download(tmp_path):
    dataset = open_dataset(lay_out(tmp_path, DOWNLOAD))
    assert (dataset.format, dataset.classes, places(dataset)) == ("kitti", ["Car"], TESTING)
    assert names(dataset) == {"train": ["000000", "000001"]}
    assert names(open_dataset(tmp_path / "training")) == names(dataset)
    assert dataset.split("train")[0].boxes.tolist() == [BOX]


def test_the_test_list_does_not_take_trainings_labels(tmp_path):
    lists = {"train": "000000", "val": "000001", "test": "000000\n000001"}
    lay_out(tmp_path, DOWNLOAD, {f"ImageSets/{x}.txt": y for x, y in lists.items()})
    dataset = open_dataset(tmp_path)
    assert names(dataset) == {"train": ["000000"], "val": ["000001"]}
    assert places(dataset) == ["ImageSets/test.txt", *TESTING]


@pytest.mark.parametrize("folder", ["images", "data"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_exports_with_scores_and_empty_files(tmp_path, folder, encoding):
    row = CAR.replace("\n", " 0.9 \r\n\r\n").encode(encoding)
    files = {"{train,val}/labels/a.txt": "", "{train,val}/labels/b.txt": row}
    dataset = open_dataset(lay_out(tmp_path, f"{{train,val}}/{folder}/{{a,b}}.png", files))
    assert [x.boxes.tolist() for x in dataset.split("val")] == [[], [BOX]]
    assert not dataset.problems


def test_no_class_has_false_alarms_in_dont_care(tmp_path):
    rows = DONT_CARE + CAR.replace("Car", "Van") + CAR
    dataset = open_dataset(lay_out(tmp_path, "images/a.png", {"labels/a.txt": rows}))
    [sample] = dataset.split("train")
    assert (dataset.classes, sample.labels[sample.counted].tolist()) == (["Car", "Van"], [1, 0])
    boxes = np.array([[50, 5, 55, 15]] * 2 + [BOX] * 2, float)
    found = Detections(boxes, np.array([0.9, 0.9, 0.5, 0.5]), np.array([0, 1, 0, 1]))
    scores = score_detections([sample], [found], dataset.classes)
    assert [x for x in scores.values() if isinstance(x, float)] == pytest.approx([1] * 6)


def test_yolo_stays_yolo(tmp_path):
    polygon = "0" + " 0.1 0.1 0.5 0.1 0.5 0.5" * 2 + " 0.1 0.5"  # 15 columns too
    lay_out(tmp_path, "images/a.png", {"labels/a.txt": polygon})
    assert open_dataset(tmp_path).format == "yolo"
    assert open_dataset(lay_out(tmp_path, {"label_2/a.txt": CAR})).format == "yolo"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (CAR.replace(" -1.59", ""), "15 columns.* found 14"),
        (CAR.replace("45.00", "45,00"), "right must be a number"),
    ],
)
def test_refusals(tmp_path, row, message):
    with pytest.raises(InputError, match=f"a.txt:1: .*{message}"):
        open_dataset(lay_out(tmp_path, "images/a.png", {"labels/a.txt": row}))
