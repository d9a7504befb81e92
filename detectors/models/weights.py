"""Reads tensors from files without running any code that they hold."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from detectors.files.reading import file_within
from physaug_cuda.io import InputError, is_plain_tensor, load_archive

_LARGEST_FILE = 64 << 30


def read_plain(path: Path) -> Any:
    """A file of `torch.save`, or a `.safetensors` one."""
    file_within(path, _LARGEST_FILE)
    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        with path.open("rb") as file:
            return load_archive(file, unchecked_format=True)
    except (FileNotFoundError, PermissionError):  # safetensors calls both the first
        problem = "permission denied"
    except pickle.UnpicklingError:
        problem = "it holds more than tensors and plain data, or is not a file of torch.save"
    except Exception:  # a damaged archive fails in many ways
        problem = "it is damaged or cut short"
    raise InputError(f"cannot read {path}: {problem}")


def read_tensors(path: Path) -> dict[str, Tensor]:
    return tensors_in(read_plain(path), path)


def tensors_in(found: Any, path: Path) -> dict[str, Tensor]:
    """A state dict, also where a training checkpoint wraps it."""
    if isinstance(found, dict):
        found = found.get("model", found.get("state_dict", found))
    named = isinstance(found, dict) and all(isinstance(name, str) for name in found)
    if not named or not all(map(is_plain_tensor, found.values())):
        raise InputError(f"{path} holds no state dict of tensors")
    return found


def require_tensors(wanted: Mapping[str, Tensor], found: Mapping[str, Tensor], source: str) -> None:
    """Refuses weights that would leave a part of the model at its random start."""
    for name, tensor in wanted.items():
        if name not in found and name.endswith("num_batches_tracked"):
            continue
        if name not in found:
            raise InputError(f"{source} is for another model: it has no tensor {name}")
        if found[name].shape != tensor.shape:
            raise InputError(
                f"{source} is for another model: its {name} has shape "
                f"{list(found[name].shape)}, not {list(tensor.shape)}"
            )
        if found[name].isnan().any():
            raise InputError(f"{source} is damaged: its {name} holds NaN")
