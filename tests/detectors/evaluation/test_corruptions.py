from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import diskcache
import imagecorruptions
import numpy as np
import pytest
from PIL import Image

from detectors.evaluation.corruptions import Corrupted, corrupt_image, open_cache
from detectors.evaluation.scope import COMMON, SEVERITIES, TUNING, select
from physaug_cuda.io import InputError
from tests.detectors.evaluation.support import make_pixels

RANDOM = [name for name in COMMON + TUNING if name.endswith("noise")]
RANDOM += ["glass_blur", "motion_blur", "snow", "frost", "fog", "elastic_transform", "spatter"]


def test_the_names_are_the_librarys():
    assert list(COMMON) == imagecorruptions.get_corruption_names("common")
    assert list(TUNING) == imagecorruptions.get_corruption_names("validation")


def test_a_selection_is_ordered_and_has_no_repeats():
    assert len(select("all", SEVERITIES)) == 75
    assert select(["tuning", "fog", "spatter"], [3]) == [(name, 3) for name in ("fog", *TUNING)]
    assert select("fog", [5, 1, 5]) == [("fog", 1), ("fog", 5)]


@pytest.mark.parametrize(
    ("names", "severities", "message"),
    [(["fgo"], [1], "no corruption 'fgo'.*fog"), ("fog", [0], "1 to 5"), ("fog", [], "1 to 5")],
)
def test_a_bad_selection_is_refused(names, severities, message):
    with pytest.raises(InputError, match=message):
        select(names, severities)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("corruption", COMMON + TUNING)
def test_any_size_is_kept_in_silence(corruption, capfd):
    for size in [(1, 1), (7, 45), (33, 65)]:
        for severity in SEVERITIES:
            result = corrupt_image(make_pixels(size), "a", corruption, severity)
            assert (result.shape, result.dtype) == ((*size, 3), np.uint8)
            assert result.flags.c_contiguous
            assert result.flags.writeable
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("corruption", COMMON + TUNING)
def test_the_name_alone_decides_the_draws(corruption):
    pixels = make_pixels()
    np.random.seed(1)
    first = corrupt_image(pixels, "a", corruption, 4)
    assert np.random.random() == np.random.RandomState(1).random()
    assert np.array_equal(pixels, make_pixels())
    assert not np.array_equal(first, pixels)
    assert np.array_equal(first, corrupt_image(pixels, "a", corruption, 4))
    differs = not np.array_equal(first, corrupt_image(pixels, "b", corruption, 4))
    assert differs == (corruption in RANDOM)


def test_threads_do_not_disturb_each_others_draws():
    def foggy(name):
        return corrupt_image(make_pixels((128, 128)), name, "fog", 3)

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(foggy, "abcdefgh")), list(map(foggy, "abcdefgh")))


def test_the_library_gets_rgb(dataset):
    sample = dataset.split("val")[0]
    with Image.open(sample.path) as image:
        expected = imagecorruptions.corrupt(np.array(image), 3, "jpeg_compression")
    assert np.array_equal(Corrupted("jpeg_compression", 3)(sample), expected)


def test_spatter_without_a_drop_leaves_the_image_alone():
    pixels = make_pixels((32, 32))
    results = [corrupt_image(pixels, str(name), "spatter", 1) for name in range(100)]
    assert any(np.array_equal(result, pixels) for result in results)
    assert all(result.any() for result in results)


def test_the_cache_is_lossless_and_spares_the_work(dataset, user_cache, monkeypatch):
    sample = dataset.split("val")[0]
    expected = Corrupted("motion_blur", 2)(sample)
    read = Corrupted("motion_blur", 2, open_cache("auto"))
    assert np.array_equal(read(sample), expected)
    with diskcache.Cache(user_cache) as entries:
        (key,) = entries
        entries[key] = entries[key][:100]
    assert np.array_equal(read(sample), expected)
    monkeypatch.delattr(imagecorruptions, "corrupt")
    assert np.array_equal(read(sample), expected)


def test_the_cache_tells_images_apart_by_content_and_by_name(dataset, user_cache):
    first, second, _ = dataset.split("val")
    for sample in (first, replace(first, path=second.path), replace(first, name=second.name)):
        assert np.array_equal(
            Corrupted("motion_blur", 2, open_cache("auto"))(sample),
            Corrupted("motion_blur", 2)(sample),
        )


def test_the_cache_is_optional(dataset, out):
    assert open_cache("none") is open_cache(None) is None
    sample = dataset.split("val")[0]
    out.touch()
    assert np.array_equal(
        Corrupted("motion_blur", 2, open_cache(out))(sample), Corrupted("motion_blur", 2)(sample)
    )


@pytest.mark.parametrize("is_own", [True, False])
def test_the_cache_is_private_and_stays_within_its_limit(is_own, tmp_path, user_cache, monkeypatch):
    user_cache.mkdir(0o755, parents=True)  # as 0.1.0 left it
    monkeypatch.setenv("PHYSAUG_CACHE_GIB", "0.001")
    cache = open_cache("auto" if is_own else tmp_path / "shared")
    for at in range(50):
        cache.put({str(at): np.random.bytes(100_000)})
    assert cache.folder.stat().st_mode & 0o077 == 0
    assert sum(x.stat().st_size for x in cache.folder.rglob("*") if x.is_file()) < 1.1 * 2**20
    assert [x is None for x in cache.get(["0", "49"])] == [True, False]
