import pytest


@pytest.fixture(autouse=True)
def _no_curves(monkeypatch):
    """Drawing them takes longer than a toy cell's training."""
    monkeypatch.setattr("detectors.training.run_folder.Logs._draw_curves", lambda self: None)
