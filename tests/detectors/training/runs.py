import csv
import sys

import torch

from detectors.config.loading import as_yaml


def saved(folder, name="last"):
    return torch.load(folder / f"{name}.pt", weights_only=True)


def logged(folder, name="log"):
    with (folder / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def assert_same_run(folder, other):
    for name in ("last", "best"):
        actual, expected = saved(folder, name)["model"], saved(other, name)["model"]
        torch.testing.assert_close(actual, expected, atol=0, rtol=0)
    for name in ("log.csv", "validation.csv", "metrics.json"):
        assert (folder / name).read_text() == (other / name).read_text()


def command(config, folder, *launcher):
    path = folder.with_suffix(".yaml")
    path.write_text(as_yaml(config))
    return [
        sys.executable,
        *launcher,
        "-m",
        "detectors",
        "train",
        "--config",
        path,
        "--out",
        folder,
    ]
