from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from detectors.data.copies import ImageJob, check_folder, write_images
from detectors.data.images import read_image, read_sample
from detectors.files.writing import CLAIM, claimed
from physaug_cuda.io import InputError
from tests.detectors.evaluation.support import make_dataset


def claim_folder(out, dataset, settings):
    check_folder(out, dataset)
    with claimed(out, {"source": str(dataset.root), **settings}):
        pass


def jobs_for(dataset, out, suffix=".png"):
    return [ImageJob(s, read_sample, out / f"{s.name}{suffix}") for s in dataset.split("val")]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_unreadable_image_is_named_once_and_the_rest_are_written(dataset, out, workers):
    jobs = jobs_for(dataset, out / "1") + jobs_for(dataset, out / "2")
    broken = jobs[0].sample.path
    broken.write_bytes(broken.read_bytes()[:200])
    (failure,) = write_images(jobs, workers, "")
    assert str(broken) in failure
    good = [job for job in jobs if job.sample.path != broken]
    assert {path for path in out.rglob("*") if path.is_file()} == {job.destination for job in good}
    for job in good:
        assert np.array_equal(read_image(job.destination), read_sample(job.sample))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_copy_is_kept_until_its_image_changes(dataset, out, suffix):
    jobs = jobs_for(dataset, out, suffix)
    write_images(jobs, 0, "")
    before = [job.destination.stat().st_ino for job in jobs]
    Image.new("RGB", (64, 48), "white").save(jobs[0].sample.path)
    write_images(jobs, 0, "")
    assert [job.destination.stat().st_ino for job in jobs[1:]] == before[1:]
    assert read_image(jobs[0].destination).min() == 255


def test_jpeg_keeps_its_chroma(dataset, out):
    write_images(jobs_for(dataset, out, ".jpg"), 0, "")
    with Image.open(out / "a.jpg") as image:
        assert (image.format, JpegImagePlugin.get_sampling(image)) == ("JPEG", 0)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_failed_write_stops_the_work_with_one_line(dataset, out, workers):
    out.touch()
    with pytest.raises(OSError, match=r"\A[^\n]*a\.png'\Z"):
        write_images(jobs_for(dataset, out), workers, "")


def test_a_folder_is_continued_only_under_the_same_source_and_settings(dataset, out, tmp_path):
    claim_folder(out, dataset, {"types": (1, 2)})
    claim_folder(out, dataset, {"types": (1, 2)})
    with pytest.raises(InputError, match=r"types \[1, 2\], not \[1\]"):
        claim_folder(out, dataset, {"types": [1]})
    with pytest.raises(InputError, match="with source"):
        claim_folder(out, make_dataset(tmp_path / "other"), {"types": (1, 2)})


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("data/images", "among the images"),
        ("link/new", "among the images"),
        ("data", "holds other files"),
        ("file", "cannot write"),
    ],
)
def test_a_folder_that_is_in_use_is_refused(dataset, tmp_path, where, message):
    (tmp_path / "link").symlink_to(dataset.root / "images")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        claim_folder(tmp_path / where, dataset, {})
    assert not list(tmp_path.rglob(CLAIM))


@pytest.mark.parametrize("name", ["../a", "/a", "b/../../a"])
def test_a_name_cannot_lead_out_of_the_folder(dataset, out, name):
    dataset.splits["val"][0] = replace(dataset.splits["val"][0], name=name)
    with pytest.raises(InputError, match="leads out of"):
        claim_folder(out, dataset, {})
