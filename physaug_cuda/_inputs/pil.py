"""Takes the colours out of a PIL image of any mode, and puts new ones back in that mode."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PIL import Image

Rewrap = Callable[[np.ndarray], Image.Image]

# Modes whose values are not amounts of light, and the mode in which each is augmented.
_BY_WAY_OF = {
    **dict.fromkeys(("CMYK", "YCbCr", "HSV", "LAB", "RGBX"), "RGB"),
    **{"1": "L", "RGBa": "RGBA", "La": "LA"},
}


def unwrap(image: Image.Image) -> tuple[np.ndarray, Rewrap]:
    colours, rebuild = _split(image)
    is_lossy = image.mode in _BY_WAY_OF or image.mode in ("P", "PA")
    # With one of its two values transparent, a bilevel image has no other colour to go to.
    is_fixed = image.mode == "1" and "transparency" in image.info

    def rewrap(result: np.ndarray) -> Image.Image:
        if is_fixed or (is_lossy and np.array_equal(result, colours)):
            return image.copy()
        rebuilt = rebuild(result)
        info = dict(image.info)
        if "transparency" in rebuilt.info:  # a new palette's
            info["transparency"] = rebuilt.info["transparency"]
        rebuilt.info = info
        return rebuilt

    return colours, rewrap


def _split(image: Image.Image) -> tuple[np.ndarray, Rewrap]:
    mode = image.mode
    if mode in _BY_WAY_OF:
        colours, rebuild = _split(image.convert(_BY_WAY_OF[mode]))
        return colours, lambda result: rebuild(result).convert(mode, dither=Image.Dither.NONE)
    if mode in ("P", "PA"):
        return np.asarray(image.convert("RGBA").convert("RGB")), lambda rgb: _to_palette(rgb, image)
    if mode in ("RGBA", "LA"):
        return np.asarray(image.convert(mode[:-1])), lambda result: _with_alpha(result, image)
    values = colours = np.asarray(image)
    if mode == "I":  # how Pillow opens some 16-bit files
        if values.size and not 0 <= values.min() <= values.max() <= 65535:
            raise ValueError("a PIL image of mode I must hold 16-bit values, from 0 to 65535")
        colours = values.astype(np.uint16)

    def in_mode(result: np.ndarray) -> Image.Image:
        result = result.astype(values.dtype, copy=False)
        if "transparency" in image.info and mode != "F":
            _keep_colour_key(result, values, image.info["transparency"])
        return _like(result, image)

    return colours, in_mode


def _like(values: np.ndarray, image: Image.Image) -> Image.Image:
    return Image.frombytes(image.mode, image.size, np.ascontiguousarray(values).data)


def _with_alpha(colours: np.ndarray, image: Image.Image) -> Image.Image:
    result = Image.fromarray(colours)
    result.putalpha(image.getchannel("A"))
    return result


def _keep_colour_key(colours: np.ndarray, before: np.ndarray, colour: object) -> None:
    """One colour stands for "transparent": exactly the pixels that had it must have it again."""
    key = np.asarray(colour, colours.dtype)
    pixels = np.atleast_3d(colours)
    pixels[(pixels == key).all(axis=2), 0] ^= 1
    pixels[(np.atleast_3d(before) == key).all(axis=2)] = key


def _to_palette(colours: np.ndarray, image: Image.Image) -> Image.Image:
    """A new palette for the new colours."""
    if image.mode == "PA":
        result = Image.fromarray(colours).quantize().convert("PA")
        result.putalpha(image.getchannel("A"))
        return result
    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    levels = np.unique(alpha)
    # Each level of transparency keeps its exact value, in its own share of the entries. Clear
    # pixels share one, which is all that a GIF can name.
    indices = np.empty_like(alpha)
    palette: list[int] = []
    opacities: list[int] = []
    for level in levels:
        chosen = alpha == level
        spare = (256 - len(levels)) * int(chosen.sum()) // alpha.size if level else 0
        part = Image.fromarray(colours[chosen][None]).quantize(1 + spare)
        used = np.asarray(part)[0]
        indices[chosen] = used + len(opacities)
        entries = int(used.max()) + 1
        palette += (part.getpalette() or [])[: 3 * entries]
        opacities += [int(level)] * entries
    result = _like(indices, image)
    result.putpalette(palette)
    if image.has_transparency_data:
        only_clear = opacities[0] == 0 and set(opacities[1:]) <= {255}
        result.info["transparency"] = 0 if only_clear else bytes(opacities)
    return result
