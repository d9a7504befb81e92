"""`physaug augment`: reads, augments and writes a tree of images on all cores."""

from __future__ import annotations

import argparse
import secrets
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import ImageFile

from physaug_cuda.cli import plan, resuming
from physaug_cuda.cli.draws import Draws, one_torch_thread
from physaug_cuda.cli.masks import Masks
from physaug_cuda.cli.work import DiskFull, Work
from physaug_cuda.io import (
    InputError,
    attempt,
    counted,
    failures,
    in_threads,
    printable,
    require_writable,
    tell,
    usable_cores,
)


def run(arguments: argparse.Namespace) -> int:
    """Write augmented copies of an image or of a folder tree. Masks are copied unchanged."""
    started, source = time.perf_counter(), arguments.source
    found = plan.scan(source)
    masks = Masks(source, found.images, arguments.masks, arguments.photos)
    jobs = plan.make_jobs(found, masks, source, arguments.destination, arguments.copies)
    existing, jobs = ([], jobs) if arguments.overwrite else plan.split_existing(jobs)
    seed = _seed(arguments, [target for job in existing for target in job.targets.values()])
    draws = Draws(seed, arguments.preset, dict(arguments.settings))
    folder = plan.output_folder(source, arguments.destination)
    require_writable(folder)

    if arguments.seed is None:
        print(f"Using --seed {seed}", flush=True)
    work = Work(draws, masks, arguments.quality, arguments.overwrite, copies_masks=source.is_dir())
    failed, resume = 0, f"use --seed {seed} --skip-existing."
    try:
        with one_torch_thread(), _large_buffers():
            for problem in chain(
                found.problems, _problems(work, existing, jobs, arguments.workers)
            ):
                failed += 1
                tell(f"physaug: {problem}")
    except DiskFull as error:
        failed += 1
        tell(f"physaug: {error}. Make room, and {resume}")
    except KeyboardInterrupt:
        tell(f"physaug: interrupted after {counted(len(work.written), 'file')}. To go on, {resume}")
        return 130

    seconds = time.perf_counter() - started
    print(f"Wrote {counted(len(work.written), 'file')} to {printable(folder)} in {seconds:.1f} s.")
    if work.kept:
        print(f"Kept {counted(len(work.kept), 'existing file')}.")
    if work.found_masks:
        _list_masks(work.found_masks)
    if found.others:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in found.others.most_common())
        print(f"Left out: {printable(kinds)}.")
    if failed:
        tell(f"physaug: {counted(failed, 'file')} failed, as named above")
    return 1 if failed else 0


def _seed(arguments: argparse.Namespace, existing: list[Path]) -> int:
    if existing and not arguments.skip_existing:
        others = f", with {counted(len(existing) - 1, 'other')}" if len(existing) > 1 else ""
        raise InputError(
            f"{existing[0]} already exists{others}. Pass --overwrite or --skip-existing."
        )
    # Where existing files tell of no seed, a new one fails their check, which asks for theirs.
    seed = resuming.stamped_seed(existing) if arguments.seed is None else arguments.seed
    return secrets.randbelow(10**9) if seed is None else seed


def _problems(
    work: Work, existing: list[plan.Job], new: list[plan.Job], workers: int | None
) -> Iterator[str]:
    """Checks all existing files first, so that a run with other options adds nothing to them."""

    def attempts() -> Generator[str | None, None, None]:
        for step, jobs in (work.check, existing), (work.write, new):
            yield from in_threads(
                partial(attempt, step), jobs, workers or usable_cores(), work.stop
            )

    with closing(attempts()) as running:
        yield from failures(running, "Augmenting", len(existing) + len(new))


@contextmanager
def _large_buffers() -> Iterator[None]:
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each
    # image's buffers are fresh pages, and faulting them in costs more than augmenting them.
    np.empty(30 << 20, np.uint8)
    # Pillow moves pixels in pieces of this size. With one piece, it has none to join.
    before, ImageFile.MAXBLOCK = ImageFile.MAXBLOCK, 8 << 20
    try:
        yield
    finally:
        ImageFile.MAXBLOCK = before


def _list_masks(masks: Iterable[Path]) -> None:
    by_folder = defaultdict(list)
    for path in sorted(masks):
        by_folder[path.parent].append(path.name)
    print("Taken for masks, and copied unchanged (--photos PATTERN overrules this):")
    for folder, names in by_folder.items():
        rest = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        print(printable(f"  {folder}: {', '.join(names[:3])}{rest}"))
