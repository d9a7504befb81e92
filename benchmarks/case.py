"""What one row of the report measures."""

from __future__ import annotations

from dataclasses import dataclass

import torch

Size = tuple[int, int]

# Where a ragged list's images lie between nothing and the case's size, by turns.
_RAGGED = ((1.0, 1.0), (0.83, 0.71), (0.67, 0.9))
_ONLY_CHOOSE_CONTENDERS = ("alone", "canvas", "jitter")


@dataclass(frozen=True)
class Case:
    subject: str  # a key of `contests.BUILDERS`
    size: Size
    dtype: str = "uint8"
    layout: str = "channels_first"  # or "channels_last", "numpy", "pil", "ragged"
    batch: int = 1
    preset: str = "official"
    threads: int = 1
    kernel: int = 3
    particles: int = 1
    out: str = ""  # BatchPhysAug's dtype
    variant: str = ""  # what it means is up to the subject's builder
    device: str = "cpu"

    @property
    def name(self) -> str:
        """One word, so that pytest's -k can select by any part."""
        parts = [
            self.subject,
            self.variant * (self.variant not in _ONLY_CHOOSE_CONTENDERS),
            f"k{self.kernel}" * (self.subject == "filter" or self.kernel != 3),
            f"p{self.particles}" * (self.particles != 1),
            f"{self.batch}x" * (self.batch != 1) + "{}x{}".format(*self.size),
            self.dtype + f"_to_{self.out}" * bool(self.out),
            self.layout,
            self.preset * (self.preset != "official"),
            f"{self.threads}threads" * (self.threads != 1),
        ]
        return "-".join(filter(None, parts))

    @property
    def sizes(self) -> list[Size]:
        """Each image's."""
        if self.layout != "ragged":
            return [self.size] * self.batch
        shares = (_RAGGED[index % len(_RAGGED)] for index in range(self.batch))
        return [(round(self.size[0] * tall), round(self.size[1] * wide)) for tall, wide in shares]

    @property
    def pixels(self) -> int:
        """Of one image."""
        return self.size[0] * self.size[1]

    @property
    def interleaved(self) -> bool:
        return self.layout in ("channels_last", "numpy", "pil")

    @property
    def torch_dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype)

    @property
    def torch_device(self) -> torch.device:
        return torch.device(self.device)
