import pytest

from tests.detectors.evaluation.support import make_dataset


@pytest.fixture(autouse=True)
def user_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "physaug" / "corruptions"


@pytest.fixture
def dataset(tmp_path):
    return make_dataset(tmp_path / "data")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def no_plots(monkeypatch):
    """They take most of the time, and test_report.py and test_commands.py draw them."""
    monkeypatch.setattr("detectors.evaluation.report.plot_report", lambda report: None)
    monkeypatch.setattr("detectors.evaluation.report.save_figure", lambda _, path: path.touch())
