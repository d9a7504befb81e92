"""`python -m benchmarks.integrations`: each installed integration against the plain NumPy call.

It stands apart from the suite, whose peers need a newer torch than mmdetection's users have.
"""

from __future__ import annotations

import argparse
import os
import statistics
import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from benchmarks.images import scenes
from benchmarks.memory import keep_freed_memory
from physaug_cuda import PhysAug, build_info

# These libraries would otherwise look for updates and send usage reports.
OFFLINE = {"NO_ALBUMENTATIONS_UPDATE": "1", "ALBUMENTATIONS_OFFLINE": "1", "YOLO_OFFLINE": "1"}


def _calls(image: np.ndarray) -> dict[str, Callable[[], Any]]:
    plain, floats = PhysAug(), image.astype(np.float32)
    unit_floats = floats / 255
    calls: dict[str, Callable[[], Any]] = {
        "`PhysAug()`, uint8": lambda: plain(image),
        "`PhysAug()`, float32": lambda: plain(unit_floats),
    }
    if find_spec("mmcv"):
        from physaug_cuda.integrations.mmdet import PhysAug_L

        step = PhysAug_L(3, 4, range(1, 1025), (0.0, 1.0), granularity=448, decay=0.2)
        calls["mmdetection, uint8 to float32"] = lambda: step({"img": image})
        calls["mmdetection, float32"] = lambda: step({"img": floats})
    if find_spec("albumentations"):
        from albumentations import Compose

        from physaug_cuda.integrations import albumentations

        transforms = [albumentations.PhysAug(p=1)]
        calls["Albumentations, uint8"] = partial(Compose(transforms), image=image)
        if find_spec("ultralytics"):
            from ultralytics.data.augment import Albumentations

            wrapper = Albumentations(transforms=transforms)
            calls["Ultralytics, uint8"] = lambda: wrapper({"img": image})
    return calls


def measure(size: tuple[int, int], rounds: int) -> dict[str, float]:
    """Median seconds for an [H, W, 3] array. The calls take turns, so all see the same machine."""
    os.environ.update(OFFLINE)
    [scene] = (255 * scenes(1, size, torch.device("cpu"))).byte()
    calls = _calls(scene.permute(1, 2, 0).contiguous().numpy())
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name].append(timeit.timeit(call, setup=call, number=1))  # with warm caches
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(720, 1280), metavar=("H", "W"))
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    medians = measure(tuple(options.size), options.rounds)
    print(f"torch {torch.__version__}, NumPy {np.__version__}, {build_info()['cpu_level']}\n")
    print("| Call | ms | Against the first |\n|---|---|---|")
    first = next(iter(medians.values()))
    for name, seconds in medians.items():
        print(f"| {name} | {1e3 * seconds:.2f} | {seconds / first:.2f}× |")


if __name__ == "__main__":
    main()
