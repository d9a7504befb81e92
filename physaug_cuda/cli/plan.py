"""Decides which file becomes which, and refuses a run that could lose one before it starts."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from physaug_cuda.cli.masks import Masks
from physaug_cuda.io import FORMATS, InputError, format_named_by, identity, walk

_NAMES = ", ".join(FORMATS)


class Job(NamedTuple):
    source: Path
    name: str  # the path below SRC, which the draws depend on
    targets: dict[int, Path]  # by copy number, from 1


class Found(NamedTuple):
    """What lies under SRC."""

    images: dict[str, Path]  # by name
    folders: set[tuple[int, int]]
    others: Counter[str]  # by suffix
    problems: list[str]


def scan(source: Path) -> Found:
    source.stat()  # says why, if it is missing or out of reach
    if not source.is_dir():
        return Found({source.name: source}, set(), Counter(), [])
    tree = walk(source)
    found = Found({}, tree.folders, +Counter(hidden=tree.hidden), [])
    found.problems.extend(f"cannot read {path}: {why}" for path, why in tree.unreadable.items())
    for path in (path for path in tree.files if path not in tree.unreadable):
        if format_named_by(path):
            found.images[path.relative_to(source).as_posix()] = path
        else:
            found.others[path.suffix.lower() or "with no suffix"] += 1
    if not found.images:
        raise InputError(found.problems[0] if found.problems else f"no {_NAMES} files in {source}")
    return found


def output_folder(source: Path, destination: Path) -> Path:
    """DST, or its parent where DST names the one output file."""
    if source.is_dir() or destination.is_dir() or not destination.suffix:
        if os.path.lexists(destination) and not destination.is_dir():
            raise InputError(f"{destination} is not a folder")
        return destination
    if not format_named_by(destination):
        raise InputError(f"{destination} is no existing folder, and names none of {_NAMES}")
    return destination.parent


def make_jobs(
    found: Found, masks: Masks, source: Path, destination: Path, copies: int
) -> list[Job]:
    names_a_file = output_folder(source, destination) != destination
    jobs = []
    for name, image in found.images.items():
        target = destination if names_a_file else destination / name
        jobs.append(Job(image, name, _numbered(target, copies, masks.ending(name))))
    _refuse_losses(found, jobs)
    return jobs


def _numbered(path: Path, copies: int, ending: str) -> dict[int, Path]:
    """Every copy gets a number, even the first, so a.jpg's copies cannot meet a_1.jpg's."""
    if copies == 1:
        return {1: path}
    stem = path.stem.removesuffix(ending)
    return {copy: path.with_stem(f"{stem}_{copy}{ending}") for copy in range(1, copies + 1)}


def _refuse_losses(found: Found, jobs: list[Job]) -> None:
    targets = [target for job in jobs for target in job.targets.values()]
    real_folders: dict[Path, Path] = {}
    for folder in dict.fromkeys(target.parent for target in targets):
        real = Path(os.path.realpath(folder))
        if any(identity(each) in found.folders for each in (real, *real.parents)):
            raise InputError(f"{folder} is part of SRC. Choose a DST outside it.")
        if (twin := real_folders.setdefault(real, folder)) != folder:
            raise InputError(f"{twin} and {folder} are one folder, so their files could collide")
    if existing := {file: target for target in targets if (file := identity(target))}:
        for image in found.images.values():
            if (file := identity(image)) in existing:
                raise InputError(f"{existing[file]} is the input {image}. Choose another DST.")


def split_existing(jobs: list[Job]) -> tuple[list[Job], list[Job]]:
    """The jobs of the targets that already exist, and those of the others."""
    existing, new = [], []
    for job in jobs:
        there = {copy: path for copy, path in job.targets.items() if os.path.lexists(path)}
        if there:
            existing.append(job._replace(targets=there))
        if missing := {copy: path for copy, path in job.targets.items() if copy not in there}:
            new.append(job._replace(targets=missing))
    return existing, new
