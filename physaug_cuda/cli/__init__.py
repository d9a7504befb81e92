"""The `physaug` command. docs/command.md is its manual."""

from __future__ import annotations

from collections.abc import Sequence

from physaug_cuda.cli.arguments import build_parser
from physaug_cuda.io import run_command


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    return run_command("physaug", lambda: arguments.run(arguments))
