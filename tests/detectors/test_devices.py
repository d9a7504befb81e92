import logging
from importlib import import_module

import pytest
import torch
from lightning_fabric.accelerators import cuda

from detectors import InputError
from detectors.models.devices import choose_device
from physaug_cuda._backend import operators


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:01", "cuda:-1", "cuda:٣", "cpu:x", ""])
def test_a_misspelt_device(name):
    with pytest.raises(InputError, match="must be auto, cpu, cuda or cuda:N"):
        choose_device(name)


@pytest.mark.parametrize("name", ["auto", "cuda", "cuda:0"])
def test_a_gpu_without_the_kernels_is_refused_before_any_work(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(operators, "_WHY_NO_CUDA", None)
    assert choose_device(name).type == "cuda"
    monkeypatch.setattr(operators, "_WHY_NO_CUDA", "nvcc was not found")
    with pytest.raises(InputError, match=r"nvcc was not found.*choose the device cpu"):
        choose_device(name)


def test_an_old_torch_is_named(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.5.1+cu121"))
    with pytest.raises(InputError, match=r"need torch 2\.6 or later, not 2\.5\.1"):
        choose_device("cpu")


def test_fabric_keeps_its_advice_on_tensor_cores_to_itself(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "H100")
    logger = logging.getLogger("lightning_fabric.utilities.rank_zero")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    import_module("detectors.training.learner")
    advise = cuda._check_cuda_matmul_precision.__wrapped__
    advise(torch.device("cuda"))
    assert not caplog.messages
    monkeypatch.setattr(logger, "filters", [])
    advise(torch.device("cuda"))
    assert "Tensor Cores" in caplog.text
