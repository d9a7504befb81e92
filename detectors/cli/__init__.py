"""The `physaug-detect` command. Each subcommand is a function, which imports what it needs."""

import sys
from collections.abc import Sequence

from physaug_cuda.io import InputError, run_command, tell

PROGRAM = "physaug-detect"


def main(argv: Sequence[str] | None = None) -> int:
    def run() -> int:
        try:
            from detectors.cli.arguments import parse

            command, arguments = parse(sys.argv[1:] if argv is None else argv)
            failures = command(**arguments) or []  # the items that failed while the rest were done
        except ModuleNotFoundError as error:
            how = 'run `pip install ".[detectors]"` in the checkout of physaug-cuda'
            raise InputError(f"{error}. Install the detectors extra: {how}.") from None
        for failure in failures:
            tell(f"{PROGRAM}: {failure}")
        return 1 if failures else 0

    return run_command(PROGRAM, run)
