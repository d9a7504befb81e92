"""`physaug preview`: shows the stages and several draws, and times the call."""

from __future__ import annotations

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from PIL import ExifTags, Image
from torch import Tensor

from physaug_cuda import Params, build_info, map_images, physaug, planar_waves
from physaug_cuda.cli import sheet
from physaug_cuda.cli.draws import Draws, one_torch_thread
from physaug_cuda.cli.reading import Picture, read
from physaug_cuda.cli.writing import encode
from physaug_cuda.io import (
    TO_UPRIGHT,
    InputError,
    atomically,
    format_named_by,
    identity,
    open_image,
    printable,
    reason,
)

MAX_IMAGES = 12
_SIGNATURE = "physaug preview"
_ROAD = Path(__file__).with_name("shipped") / "traffic.jpg"
_FRAME = (1280, 720)  # the road is timed at the size that the manual's figures are for


def run(arguments: argparse.Namespace) -> int:
    """Draw a contact sheet of the stages and of several draws, and time one call."""
    out, paths = arguments.out, arguments.images
    kind = format_named_by(out)
    if kind not in ("PNG", "JPEG", "WEBP"):
        raise InputError(f"--out must end in .png, .jpg or .webp, got {out}")
    if len(paths) > MAX_IMAGES:
        raise InputError(f"a sheet holds at most {MAX_IMAGES} images, got {len(paths)}")
    if os.path.lexists(out) and (identity(out) in map(identity, paths) or not _is_sheet(out)):
        raise InputError(f"{out} is an input or is no earlier sheet. Choose another --out.")
    draws = Draws(arguments.seed, arguments.preset, dict(arguments.settings))

    count = sheet.COLUMNS * (2 if len(paths) > 1 else 3)
    sections = []
    with one_torch_thread():
        for path in paths or [_ROAD]:
            image = _upright(path, draws)
            timed = image if paths else image.resize(_FRAME)
            print(f"{_title(path, timed)}: {_speed(timed, draws)}")
            panels = _panels(image, path.name, draws, count)
            sections.append(sheet.section(_title(path, image), panels))

    options = [f"preset {arguments.preset}", f"seed {arguments.seed}"]
    options += [f"{name}={value}" for name, value in arguments.settings]
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SIGNATURE
    try:
        page = sheet.page(", ".join(options), sections)
        with atomically(out) as partial:
            encode(Picture([page], kind, {"exif": exif.tobytes()}), partial)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {out}: {reason(error)}") from None
    print(f"Wrote {printable(out)}.")
    return 0


def _is_sheet(path: Path) -> bool:
    try:
        with open_image(path) as image:
            return image.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    except InputError:
        return False


def _title(path: Path, image: Image.Image) -> str:
    return f"{printable(path.name)}, {image.width} x {image.height}"


def _upright(path: Path, draws: Draws) -> Image.Image:
    """The first frame as a viewer shows it, in 8-bit grey or RGB."""
    picture = read(path)
    image = picture.frames[0]
    if picture.orientation in TO_UPRIGHT:
        image = image.transpose(TO_UPRIGHT[picture.orientation])
    try:
        pixels = _colours(image)  # values that the library refuses must not be clipped instead
        draws.augment.sample(0, len(pixels))  # settings for each channel may not fit
    except ValueError as error:
        raise InputError(f"cannot show {path}: {reason(error)}") from None
    top = 1 if pixels.is_floating_point() else torch.iinfo(pixels.dtype).max
    return _to_pil(pixels.float() / top)


def _colours(image: Image.Image) -> Tensor:
    """The [C, H, W] values that the library finds in an image of any mode."""
    found: list[Tensor] = []

    def keep(colours: Tensor, _: None) -> Tensor:
        found.append(colours)
        return colours

    map_images(lambda: None, keep, image)
    return found[0]


def _to_pil(levels: Tensor) -> Image.Image:
    pixels = levels.clamp(0, 1).mul_(255).round_().byte()
    return Image.fromarray(pixels.permute(1, 2, 0).squeeze(2).numpy())


def _panels(image: Image.Image, name: str, draws: Draws, count: int) -> list[sheet.Panel]:
    first = draws.augment.sample(draws.seed_of(name, 1), len(image.getbands()))
    has_steps = "physaug" in first.by_effect() and first.applied
    panels = [sheet.Panel("Input", "", image)]
    panels += [_illumination(first, image), _waves(first, image.size)] if has_steps else []
    panels.append(sheet.Panel("Result", "draw 1", physaug(image, first)))
    for copy in range(2, count - len(panels) + 2):
        result = draws.augment(image, draws.seed_of(name, copy))
        panels.append(sheet.Panel(f"Draw {copy}", "", result))
    return panels


def _illumination(params: Params, image: Image.Image) -> sheet.Panel:
    others = {"strength": 0.0, "airlight": 0.0, "gain": 1.0, "mix": 1.0}
    only_light: dict[str, Any] = {**params.by_effect()["physaug"], **others}
    size = params.kernel.shape[-1]
    filtered = f"{size} x {size} filter{', stretched' if params.stretch else ''}"
    return sheet.Panel("Illumination", filtered, physaug(image, Params(**only_light)))


def _waves(params: Params, size: tuple[int, int]) -> sheet.Panel:
    """They are a grey level or so high, and would not show at their true strength."""
    waves = (params.frequency, params.angle, params.strength)
    seed = params.seed if params.noise else None
    field = planar_waves(*waves, size[::-1], center=params.center, depth=params.depth, seed=seed)[0]
    rms = float(field.square().mean().sqrt())
    gain = max(float(f"{0.2 / rms:.2g}"), 1) if rms else 1
    shown = _to_pil(field * gain + 0.5)
    return sheet.Panel(f"Waves, amplified {gain:,g}x", f"true RMS {rms * 255:.2g} of 255", shown)


def _speed(image: Image.Image, draws: Draws) -> str:
    """Times what PhysAug()(pixels) does, a new draw included, in turn with a plain copy."""
    pixels = _colours(image)
    copy = torch.empty_like(pixels)
    calls: list[float] = []
    copies: list[float] = []
    deadline = time.perf_counter() + 0.3
    while len(calls) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        draws.augment(pixels, len(calls))
        middle = time.perf_counter()
        copy.copy_(pixels)
        calls.append(middle - start)
        copies.append(time.perf_counter() - middle)
    call, plain = statistics.median(calls), statistics.median(copies)
    return (
        f"{call * 1e3:.3g} ms a call ({1 / call:,.0f} images/s) on one thread with "
        f"{build_info()['cpu_level']}; a plain copy takes {plain * 1e3:.2g} ms"
    )
