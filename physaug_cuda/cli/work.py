"""Turns one source file into its copies."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event

from PIL.Image import Image

from physaug_cuda import __version__
from physaug_cuda.cli import resuming
from physaug_cuda.cli.draws import Draws
from physaug_cuda.cli.masks import Masks
from physaug_cuda.cli.plan import Job
from physaug_cuda.cli.reading import Picture, read
from physaug_cuda.cli.writing import copy_mask, encode
from physaug_cuda.io import (
    PARTIAL,
    TO_STORED,
    TO_UPRIGHT,
    InputError,
    atomically,
    format_named_by,
    reason,
)

Save = Callable[[Path], None]


class DiskFull(OSError):
    """Every other file would fail too."""


@dataclass
class Work:
    """Threads share it. They are enough: the codecs and the kernels all run without the GIL."""

    draws: Draws
    masks: Masks
    quality: int
    overwrite: bool
    copies_masks: bool
    stop: Event = field(default_factory=Event)
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    found_masks: set[Path] = field(default_factory=set)

    def write(self, job: Job) -> None:
        self._run(job, self._write)

    def check(self, job: Job) -> None:
        """Raises `FileExistsError` unless the targets are what `write` would make."""
        self._run(job, self._check, trust_stamps=True)

    def _run(
        self, job: Job, deliver: Callable[[Save, Path], None], trust_stamps: bool = False
    ) -> None:
        try:
            seed, options = self.draws.seed, (__version__, self.draws.recipe, self.quality)
            # Taken before the source is read, so that a change meanwhile voids the stamp.
            origin = (options, job.name, self.masks.clues(job.name), resuming.state(job.source))
            saver = None
            for copy, target in job.targets.items():
                if self.stop.is_set():
                    return
                if trust_stamps and resuming.is_stamped(target, seed, (origin, copy)):
                    self.kept.append(target)
                    continue
                saver = saver or self._open(job, target)
                deliver(saver(copy), target)
                if job.source not in self.found_masks:  # so that each run lists them all
                    resuming.stamp(target, seed, (origin, copy))
        except (InputError, DiskFull, FileExistsError):
            raise
        except Exception as error:  # one odd file must not end a long run
            raise InputError(f"cannot augment {job.source}: {reason(error)}") from None

    def _open(self, job: Job, target: Path) -> Callable[[int], Save]:
        """Gives what saves each copy."""
        named = format_named_by(target)
        converted = named if named != format_named_by(job.source) else None
        picture = read(job.source, converted)
        if self.masks.is_mask(job.name, picture):
            if not self.copies_masks:
                raise ValueError("it looks like a mask. If it is a photo, pass --photos '*'.")
            self.found_masks.add(job.source)
            return lambda _: partial(copy_mask, picture, job.source)
        if picture.narrowed:
            raise ValueError(
                "Pillow would cut its 16-bit colour or alpha to 8 bits. Convert it to 8 bits, "
                "or give PhysAug a uint16 array in Python."
            )

        def augmented(copy: int) -> Picture:
            seed = self.draws.seed_of(job.name, copy)
            frames = [self._augment(frame, seed, picture.orientation) for frame in picture.frames]
            return replace(picture, frames=frames, format=converted or picture.format)

        return lambda copy: partial(encode, augmented(copy), quality=self.quality)

    def _augment(self, frame: Image, seed: int, orientation: int) -> Image:
        """Fog has a horizon. PhysAug alone has no up, and its frames need no turning."""
        if orientation not in TO_UPRIGHT or not self.draws.augment.settings.other_effects():
            return self.draws.augment(frame, seed)
        upright = self.draws.augment(frame.transpose(TO_UPRIGHT[orientation]), seed)
        return upright.transpose(TO_STORED[orientation])

    def _write(self, save: Save, target: Path, own: bool = False) -> None:
        try:
            with atomically(target) as hidden:
                save(hidden)
                if not (own or self.overwrite) and os.path.lexists(target):
                    raise ValueError("another file has taken its name")
        except (OSError, ValueError) as error:
            is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            problem = f"cannot write {target}: {reason(error)}"
            raise (DiskFull if is_full else InputError)(problem) from None
        self.written.append(target)

    def _check(self, save: Save, target: Path) -> None:
        with tempfile.NamedTemporaryFile(prefix=PARTIAL, dir=target.parent) as file:
            fresh = Path(file.name)
            save(fresh)
            is_same = target.is_file() and fresh.read_bytes() == target.read_bytes()
            if not (is_same or resuming.agree(resuming.pixels, fresh, target)):
                problem = (
                    "it is not what this run would write. Pass the --seed and options that made "
                    "it, or --overwrite if they or its source have changed."
                )
                raise FileExistsError(errno.EEXIST, problem, str(target))
            if is_same or resuming.agree(resuming.metadata, fresh, target):
                self.kept.append(target)
            else:
                self._write(save, target, own=True)
