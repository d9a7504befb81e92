import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detectors.data import open_dataset, toy
from detectors.data.images import read_sample
from detectors.data.toy import write_toy
from physaug_cuda.io import InputError
from tests.detectors.data.support import write


def test_it_is_a_clean_data_set_of_several_sizes(tmp_path):
    dataset = open_dataset(write_toy(tmp_path, train=8, val=2, size=64))
    samples = dataset.split("train")
    assert (len(samples), len(dataset.split("val")), dataset.problems) == (8, 2, [])
    assert len({sample.size for sample in samples}) == 4
    assert {label for sample in samples for label in sample.labels} == {0, 1, 2}
    for sample in samples:  # shapes are vivid, and backgrounds are not
        x, y = ((sample.boxes[:, :2] + sample.boxes[:, 2:]) / 2).astype(int).T
        assert np.ptp(read_sample(sample)[y, x], axis=1).min() > 90


def test_the_seed_decides_the_pictures(tmp_path):
    folders = [write_toy(tmp_path / str(at), 1, 0, seed) for at, seed in enumerate((0, 0, 1))]
    first, same, other = (open_dataset(x).split("train")[0].path.read_bytes() for x in folders)
    assert first == same != other


def test_racing_writers_leave_one_whole_copy(tmp_path, monkeypatch):
    barrier = threading.Barrier(3, timeout=30)

    def write_together(folder):
        barrier.wait()
        return write_toy(folder, train=2, val=1, size=32)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(toy, "write_toy", write_together)
    with ThreadPoolExecutor(3) as pool:
        datasets = [*pool.map(open_dataset, ["toy"] * 3), open_dataset("toy")]
    assert [len(dataset.split("train")) for dataset in datasets] == [2] * 4
    assert list(tmp_path.glob("physaug/**/data.yaml")) == [datasets[0].root / "data.yaml"]


def test_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "file", "")))
    with pytest.raises(InputError, match="Set XDG_CACHE_HOME"):
        open_dataset("toy")
