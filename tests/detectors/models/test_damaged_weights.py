"""However a weight file is damaged, it loads or gets one line that names it."""

import os
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from detectors import InputError, Predictor
from detectors.models.checkpoints import read_checkpoint
from detectors.models.weights import (
    load_darknet_backbone,
    load_darknet_detector,
    read_tensors,
    require_tensors,
)
from tests.detectors.models.test_darknet import HEADER
from tests.fuzzing import OTHER_VALUES, damaged_bytes, damaged_tree, rounds


def network():
    return nn.Sequential(nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Conv2d(4, 18, 1))


def load_tensors(path):
    model, tensors = network(), read_tensors(path)
    require_tensors(model.state_dict(), tensors, str(path))
    model.load_state_dict(tensors, strict=False)
    return model.state_dict()


def refusal(read, path):
    try:
        read(path)
    except InputError as error:
        return str(error)
    return None


def assert_refusals_name(path, messages):
    assert {None if x is None else str(path) in x for x in messages} == {None, True}


def write_darknet(_, path):
    path.write_bytes(HEADER + np.ones(108 + 16 + 90, "<f4").tobytes())


FORMATS = {
    "archive.pt": (torch.save, load_tensors),
    "old.pth": (lambda *x: torch.save(*x, _use_new_zipfile_serialization=False), load_tensors),
    "a.safetensors": (save_file, load_tensors),
    "backbone.weights": (write_darknet, lambda x: load_darknet_backbone(network(), x)),
    "whole.weights": (
        write_darknet,
        lambda x: load_darknet_detector(network()[:2], network()[2:], x),
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_damaged_bytes(name, tmp_path):
    (write, read), path, tensors = FORMATS[name], tmp_path / name, network().state_dict()
    write(tensors, path)
    whole, messages = path.read_bytes(), []
    for _, chance in rounds(100):
        path.write_bytes(damaged_bytes(whole, chance))
        messages.append(refusal(read, path))
        if name == "archive.pt" and messages[-1] is None:  # the one format with checksums
            torch.testing.assert_close(read(path), tensors, atol=0, rtol=0)
    assert_refusals_name(path, messages)


@pytest.mark.parametrize("name", FORMATS)
def test_a_named_pipe_does_not_block(name, tmp_path):
    os.mkfifo(tmp_path / name)
    assert "it is not a file" in refusal(FORMATS[name][1], tmp_path / name)


@pytest.mark.parametrize(("packing", "attributes"), [(zipfile.ZIP_DEFLATED, 1), (0, 0x10)])
def test_an_archive_that_inflates_or_calls_a_tensor_a_folder(packing, attributes, tmp_path):
    torch.save({"x": torch.zeros(100_000)}, tmp_path / "plain.pt")
    with (
        zipfile.ZipFile(tmp_path / "plain.pt") as plain,
        zipfile.ZipFile(tmp_path / "x.pt", "w") as packed,
    ):
        for member in plain.infolist():
            content = plain.read(member)
            member.external_attr = attributes if "/data/" in member.filename else 1
            packed.writestr(member, content, packing)
    assert "damaged" in refusal(read_tensors, tmp_path / "x.pt")


def test_weights_that_are_nan(tmp_path):
    torch.save(network().state_dict() | {"1.bias": torch.full([4], torch.nan)}, tmp_path / "x.pt")
    assert "its 1.bias holds NaN" in refusal(load_tensors, tmp_path / "x.pt")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_checkpoint_with_one_entry_changed(trained_run, tmp_path):
    saved, path, messages = torch.load(trained_run / "best.pt"), tmp_path / "x.pt", []
    for _, chance in rounds(40):
        torch.save(damaged_tree(saved, chance, OTHER_VALUES), path)
        messages.append(refusal(lambda x: Predictor.load(x, device="cpu"), path))
    assert_refusals_name(path, messages)


def test_a_config_of_shared_lists_and_a_run_with_no_state(trained_run, tmp_path):
    saved, path, lists = torch.load(trained_run / "best.pt"), tmp_path / "x.pt", []
    for _ in range(40):
        lists = [lists, lists]
    torch.save(saved | {"config": {"seed": lists}}, path)
    assert "config.seed" in refusal(read_checkpoint, path)
    torch.save(saved | {"training": {}}, path)
    assert "training.optimizer" in refusal(read_checkpoint, path)
