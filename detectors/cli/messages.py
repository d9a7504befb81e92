"""What the commands say when something went wrong."""

from collections.abc import Sequence

from physaug_cuda.io import tell


def complain(message: str) -> None:
    tell(f"physaug-detect: {message}")


def report_failures(failures: Sequence[str]) -> int:
    """Names each item that failed while the rest were done, and returns the exit code."""
    for failure in failures:
        complain(failure)
    return 1 if failures else 0
