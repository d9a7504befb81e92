"""How the commands word and print what went wrong."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable
from io import TextIOWrapper

_KEPT_AT_EACH_END = 300


class InputError(ValueError):
    """Bad data, settings or files. The message names the file, and the line where there is one."""

    def __init__(self, message: str) -> None:
        super().__init__(abridged(message))


def abridged(text: str) -> str:
    """A name from a file can be megabytes long. The place comes before it, and the cause after."""
    if len(text) <= 3 * _KEPT_AT_EACH_END:
        return text
    return f"{text[:_KEPT_AT_EACH_END]} [...] {text[-_KEPT_AT_EACH_END:]}"


def run_command(program: str, command: Callable[[], int]) -> int:
    """Returns its exit status. What the user has to fix ends it with one line and 2."""
    if isinstance(sys.stdout, TextIOWrapper):  # a name must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            # Pillow's remarks on odd metadata name no file, and would tear the progress bar.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            status = command()
        sys.stdout.flush()
        return status
    except InputError as error:
        tell(f"{program}: error: {error}")
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        tell(f"{program}: error: {error.filename or 'input or output'}: {reason(error)}")
    except KeyboardInterrupt:
        tell(f"{program}: interrupted")
        return 130
    return 2


def tell(message: str) -> None:
    """One line on stderr, which keeps stdout for results, above any progress bar."""
    from tqdm import tqdm  # only the commands need it

    tqdm.write(printable(message), file=sys.stderr)


def printable(text: object) -> str:
    """Escapes the line breaks, terminal codes and undecodable bytes that a name can hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def reason(error: Exception) -> str:
    """The cause alone, for a line that already names the file."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
