"""The `physaug-detect` command. Each subcommand is the function of its name in a module here."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper

from detectors.cli.messages import complain
from physaug_cuda.io import InputError


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # a class name must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from detectors.cli.arguments import parse  # here, as it needs the extra

        command, arguments = parse(sys.argv[1:] if argv is None else argv)
        with warnings.catch_warnings():
            # Pillow's remarks on odd metadata name no file, and would tear the progress bar.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            status = command(**arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        complain(f"error: {error}")
    except ModuleNotFoundError as error:
        complain(
            f"error: {error}. Install the detectors extra: run "
            '`pip install ".[detectors]"` in the checkout of physaug-cuda.'
        )
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(f"error: {error.filename or 'input or output'}: {error.strerror or error}")
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    return 2
