"""The command line's grammar."""

from __future__ import annotations

import argparse
import ast
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from physaug_cuda import PRESETS, __version__
from physaug_cuda.cli import augment, info, preview, writing


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"physaug: error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="physaug", description="PhysAug, the physics-guided image augmentation.")
    parser.add_argument("--version", action="version", version=f"physaug-cuda {__version__}")
    commands = parser.add_subparsers(required=True, title="commands")

    def command(name: str, run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    _add_augment_options(command("augment", augment.run))
    _add_preview_options(command("preview", preview.run))
    command("info", info.run)
    return parser


def _add_augment_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SRC", type=_path, help="an image, or a folder tree")
    parser.add_argument(
        "destination", metavar="DST", type=_output, help="a folder; for one image, also a file name"
    )
    _add_draw_options(parser, None, "the same seed gives the same files (default: a new one)")
    parser.add_argument(
        "--copies",
        type=_count(),
        default=1,
        metavar="K",
        help="draws of each image; more than one are named NAME_1 to NAME_K (default: 1)",
    )
    parser.add_argument(
        "--quality",
        type=_count(100),
        default=writing.JPEG_QUALITY,
        metavar="Q",
        help="of JPEG output, from 1 to 100 (default: %(default)s)",
    )
    parser.add_argument(
        "--workers", type=_count(), metavar="N", help="threads (default: one for each core)"
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--overwrite", action="store_true", help="replace files already in DST")
    existing.add_argument(
        "--skip-existing",
        action="store_true",
        help="resume a run: keep the files in DST, if they are what it would write",
    )
    for kind, meaning in ("masks", "copy unchanged"), ("photos", "augment, though like masks"):
        parser.add_argument(
            f"--{kind}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"files or folders to {meaning}: a name, or such as '*.png'; repeatable",
        )


def _add_preview_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", metavar="IMAGE", nargs="*", type=_path, help="default: a road photo"
    )
    parser.add_argument(
        "--out",
        type=_output,
        default="sheet.png",
        metavar="FILE",
        help="a .png, .jpg or .webp file (default: %(default)s)",
    )
    _add_draw_options(parser, 0, "chooses the draws (default: 0)")


def _add_draw_options(parser: argparse.ArgumentParser, seed: int | None, seed_help: str) -> None:
    parser.add_argument("--seed", type=int, default=seed, metavar="N", help=seed_help)
    parser.add_argument(
        "--preset",
        choices=list(PRESETS),
        default="official",
        help="follow the authors' code (the default), or the paper's text",
    )
    parser.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="replace a setting of the preset: mix=0.5, sigma=0,2, occlusion=false, "
        "medium=true, medium.attenuation=1.3,0.4,0.45; repeatable",
    )


def _path(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would read as the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _output(text: str) -> Path:
    # new/../a.png would pass for a free name until the folder `new` is made.
    return Path(os.path.realpath(text)) if ".." in _path(text).parts else Path(text)


def _count(highest: float = math.inf) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= highest:
            span = "1 or more" if highest == math.inf else f"from 1 to {highest}"
            raise argparse.ArgumentTypeError(f"expected a whole number, {span}, got {text!r}")
        return int(text)

    return count


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.strip().replace("-", "_"), ast.literal_eval(value.strip().capitalize())
    except (ValueError, SyntaxError, TypeError):
        raise argparse.ArgumentTypeError(
            f"expected NAME=VALUE with a number, LOW,HIGH, true or false, got {text!r}"
        ) from None
