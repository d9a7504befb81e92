"""The module that every build has. It runs the CPU loops on arrays, and describes the C++ side."""

try:
    import _physaug_numpy as native
except ModuleNotFoundError as error:
    raise ImportError(
        "physaug_cuda's kernels are not built for this Python. Run `pip install .` in the checkout."
    ) from error

__all__ = ["native"]
