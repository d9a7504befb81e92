"""Proves that a file in DST is the one that this run would write.

The proof is to make it again and compare. A stamp in the file's extended attributes spares that
work for as long as the file, its source and the options are untouched.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from physaug_cuda.cli.reading import read
from physaug_cuda.io import InputError, open_image

_ATTRIBUTE = "user.physaug"


def state(source: Path) -> tuple[int, ...]:
    """No program can set ctime, so this also notices a copy that keeps the old size and date."""
    status = source.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(path: Path, seed: int, origin: object) -> None:
    with suppress(OSError):  # not every file system has them
        os.setxattr(path, _ATTRIBUTE, _stamp_for(path, seed, origin))


def is_stamped(path: Path, seed: int, origin: object) -> bool:
    with suppress(OSError):
        return os.getxattr(path, _ATTRIBUTE) == _stamp_for(path, seed, origin)
    return False


def stamped_seed(paths: Iterable[Path]) -> int | None:
    for path in paths:
        with suppress(OSError, ValueError):
            return int(os.getxattr(path, _ATTRIBUTE).partition(b" ")[0])
    return None


def _stamp_for(path: Path, seed: int, origin: object) -> bytes:
    status = path.stat()
    facts = ascii((origin, status.st_size, status.st_mtime_ns)).encode()
    return f"{seed} {hashlib.blake2b(facts, digest_size=16).hexdigest()}".encode()


def agree(aspect: Callable[[Path], object], one: Path, other: Path) -> bool:
    """Not by their bytes, which depend on how an encoder was built and called."""
    with suppress(InputError):
        return aspect(one) == aspect(other)
    return False


def pixels(path: Path) -> object:
    picture = read(path)
    return [(x.mode, x.size, x.getpalette(), x.tobytes()) for x in picture.frames], picture.narrowed


def metadata(path: Path) -> object:
    with open_image(path) as image:
        tags = dict(image.getexif())
        image.load()
        return image.format, image.info, tags
