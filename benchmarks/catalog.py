"""The cases. Each subject varies one or two things at a time about a common 720p case."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from benchmarks.case import Case

TINY, SMALL, YOLO, ODD = (32, 32), (97, 131), (416, 416), (767, 1023)
HD, CITYSCAPES, UHD = (720, 1280), (1024, 2048), (2160, 3840)

LAST = "channels_last"
LAYOUTS = ("channels_first", LAST)
OTHER_DTYPES = ("uint16", "float16", "bfloat16", "float64")
KERNELS = (3, 5, 7, 11, 15, 21, 31, 45, 63)

transform = partial(Case, "transform")
fused = partial(Case, "physaug")
waves = partial(Case, "waves", dtype="float32")
correlation = partial(Case, "filter", dtype="float32", variant="auto")
fog = partial(Case, "blend", variant="fog")
haze = partial(Case, "blend", variant="haze")
train = partial(Case, "batch", variant="train", out="float32")
evaluate = partial(Case, "batch", variant="eval", out="float32")

CPU_HEADLINE = [
    transform(TINY, variant="jitter"),
    transform(YOLO),
    transform(HD, variant="canvas"),
    transform(HD, layout=LAST),
    transform(HD, "float32"),
    transform(HD, preset="paper"),
    fused(HD, batch=8, threads=2),
    waves(HD),
    correlation(HD),
    correlation(HD, kernel=31),
    fog(HD),
    train(HD, batch=4),
]

CPU_REST = [
    transform(TINY, layout=LAST, variant="jitter"),
    transform(TINY, layout="pil", variant="jitter"),
    transform(SMALL),
    transform(YOLO, layout=LAST),
    transform(YOLO, "float32"),
    transform(YOLO, layout=LAST, preset="paper"),
    *(transform(size, layout=layout) for size in (ODD, CITYSCAPES, UHD) for layout in LAYOUTS),
    transform(HD, "float32", LAST),
    transform(CITYSCAPES, "float32"),
    transform(HD, layout="numpy"),
    transform(HD, layout="pil"),
    transform(HD, kernel=31),
    transform(HD, variant="scaling"),
    transform(UHD, variant="scaling"),
    transform(UHD, "float32", LAST, variant="scaling"),
    *(fused(HD, dtype, layout) for dtype in OTHER_DTYPES for layout in LAYOUTS),
    fused(TINY, batch=256),
    fused(YOLO, layout=LAST, batch=16, threads=2),
    fused(HD, "float32", preset="paper"),
    *(waves(size) for size in (TINY, YOLO, UHD)),
    waves(ODD, particles=4),
    waves(HD, preset="paper"),
    waves(SMALL, batch=32),
    *(correlation(HD, kernel=size) for size in KERNELS if size not in (3, 31)),
    *(correlation(HD, kernel=size, variant="fft") for size in (3, 15, 63)),
    *(correlation(size, dtype="uint8", variant="direct") for size in (TINY, YOLO, UHD)),
    *(correlation(ODD, dtype=dtype, layout=LAST) for dtype in ("uint8", "float32")),
    *(correlation(YOLO, dtype=dtype) for dtype in OTHER_DTYPES),
    correlation(YOLO, dtype="uint8", layout=LAST, batch=4, kernel=11),
    *(fog(size) for size in (TINY, YOLO, UHD)),
    fog(HD, layout=LAST),
    *(fog(ODD, "float32", layout) for layout in LAYOUTS),
    *(fog(YOLO, dtype) for dtype in OTHER_DTYPES),
    haze(HD, layout=LAST),
    haze(YOLO, "float32", batch=8),
    train(HD, layout=LAST, batch=4, out="bfloat16"),
    train(HD, layout="ragged", batch=6),
    train(YOLO, batch=8, preset="paper", out="bfloat16"),
    evaluate(HD, batch=4),
    evaluate(YOLO, layout=LAST, batch=8, out="bfloat16"),
    evaluate(HD, layout="ragged", batch=6, out="bfloat16"),
    Case("loader", HD, layout=LAST, batch=64),
    Case("command", HD, layout="pil", batch=256),
]

GPU_HEADLINE = [
    transform(CITYSCAPES, batch=8),
    transform(CITYSCAPES, "float32", batch=8),
    waves(CITYSCAPES, batch=8),
    correlation(CITYSCAPES, batch=8, kernel=31, variant="fft"),
    fog(CITYSCAPES, "float32", batch=8),
    train(CITYSCAPES, batch=8, out="bfloat16"),
]

GPU_REST = [
    *(transform(CITYSCAPES, dtype, LAST, batch=8) for dtype in ("uint8", "float32")),
    transform(CITYSCAPES, batch=8, preset="paper"),
    transform(TINY, batch=256),
    transform(ODD, variant="canvas"),
    transform(UHD, batch=4, variant="scaling"),
    # A compiled peer takes about ten seconds to build, so these have only the copy.
    *(fused(CITYSCAPES, dtype, batch=8, variant="alone") for dtype in OTHER_DTYPES),
    fused(YOLO, batch=64, variant="alone"),
    fused(ODD, layout=LAST, batch=32, variant="alone"),
    waves(CITYSCAPES, batch=8, preset="paper"),
    *(correlation(CITYSCAPES, batch=8, kernel=size) for size in sorted({*KERNELS, 9, 13})),
    *(correlation(CITYSCAPES, batch=8, kernel=size, variant="fft") for size in (15, 21)),
    fog(CITYSCAPES, layout=LAST, batch=8),
    haze(CITYSCAPES, "float16", batch=8),
    train(CITYSCAPES, layout="ragged", batch=2),
    evaluate(CITYSCAPES, layout=LAST, batch=8),
]


def headline(device: str) -> list[Case]:
    """What --quick runs, and the short table shows."""
    return _on(device, GPU_HEADLINE if device == "cuda" else CPU_HEADLINE)


def everything(device: str) -> list[Case]:
    return headline(device) + _on(device, GPU_REST if device == "cuda" else CPU_REST)


def _on(device: str, cases: list[Case]) -> list[Case]:
    return [replace(case, device=device) for case in cases]
