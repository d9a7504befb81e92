from importlib.util import find_spec

import pytest


def pytest_ignore_collect():
    """Skips this whole folder, visibly: the core's tests must run with torch alone."""
    for name in ("timm", "lightning_fabric"):
        if not find_spec(name):
            pytest.skip(f"needs the detectors extra, which has {name}", allow_module_level=True)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keeps the toy set and the corruptions out of the user's cache, but not timm's downloads."""
    from huggingface_hub.constants import HF_HOME

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def few_images(tmp_path_factory):
    from detectors.data.toy import write_toy

    return write_toy(tmp_path_factory.mktemp("few"), train=8, val=5, size=64)


def _overfitted(model, data, folder):
    from detectors import train
    from tests.detectors.tiny import overfitting

    train(overfitting(model, data), folder)
    return folder


@pytest.fixture(scope="session")
def trained_run(few_images, tmp_path_factory):
    """A tiny YOLO that has learnt its training images by heart, and is tested on them."""
    return _overfitted("yolo", few_images, tmp_path_factory.mktemp("yolo"))


@pytest.fixture(scope="session")
def trained_rcnn(few_images, tmp_path_factory):
    return _overfitted("faster-rcnn", few_images, tmp_path_factory.mktemp("rcnn"))


@pytest.fixture(scope="session")
def trained_anchor_free(few_images, tmp_path_factory):
    return _overfitted("anchor-free", few_images, tmp_path_factory.mktemp("free"))
