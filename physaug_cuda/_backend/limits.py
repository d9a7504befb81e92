"""Refuses sizes before anything is allocated. csrc/bindings/checks.cpp has the same limits."""

from __future__ import annotations

MAX_SIDE, MAX_CHANNELS, MAX_PARTICLES, MAX_KERNEL_SIZE = 1 << 24, 1 << 16, 1 << 12, (1 << 13) - 1
MAX_WAVE_ENTRIES = 1 << 27


def check_image_size(channels: int, height: int, width: int) -> None:
    if channels > MAX_CHANNELS or height > MAX_SIDE or width > MAX_SIDE:
        _require("the number of channels", channels, 1, MAX_CHANNELS)
        _require("an image's height", height, 1, MAX_SIDE)
        _require("an image's width", width, 1, MAX_SIDE)


def check_draw_size(*, channels: int = 1, particles: int = 0, kernel_size: int = 1) -> None:
    _require("the number of channels", channels, 1, MAX_CHANNELS)
    _require("the number of particles", particles, 0, MAX_PARTICLES)
    _require("the kernel's size", kernel_size, 1, MAX_KERNEL_SIZE)


def check_waves_size(particles: int, height: int, width: int) -> None:
    _require("particles × (height + width)", particles * (height + width), 0, MAX_WAVE_ENTRIES)


def _require(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, got {value}")
