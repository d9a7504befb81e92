"""Refuses sizes before anything is allocated. The numbers are those of csrc/size_limits.h."""

from __future__ import annotations

from physaug_cuda._backend.native import native

LIMITS: dict[str, int] = native.LIMITS


def check_image_size(channels: int, height: int, width: int) -> None:
    if channels > LIMITS["channels"] or height > LIMITS["side"] or width > LIMITS["side"]:
        check_draw_size(channels=channels)
        _require("an image's height", height, 1, LIMITS["side"])
        _require("an image's width", width, 1, LIMITS["side"])


def check_draw_size(*, channels: int = 1, particles: int = 0, kernel_size: int = 1) -> None:
    _require("the number of channels", channels, 1, LIMITS["channels"])
    _require("the number of particles", particles, 0, LIMITS["particles"])
    _require("the kernel's size", kernel_size, 1, LIMITS["kernel_size"])


def check_waves_size(particles: int, height: int, width: int) -> None:
    entries = particles * (height + width)
    _require("particles × (height + width)", entries, 0, LIMITS["wave_entries"])


def _require(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, got {value}")
