"""What `evaluate` costs beside the model: `python -m benchmarks.evaluation MODEL DATA`.

The model is timed on a few images. Its detections are then replayed for many, each count in a fresh
process, which shows our own time and memory without hours of inference.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice

from loky import ProcessPoolExecutor

from benchmarks.memory import status_bytes
from detectors import Model, evaluate, load_model, open_dataset
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Detections
from detectors.data.splits import only_or_test_split


def replay(data: Dataset, found: list[Detections], classes: list[str], count: int) -> str:
    samples = islice(cycle(data.split("val")), count)
    data.splits["val"] = [replace(x, name=str(at), image_id=at) for at, x in enumerate(samples)]
    results, start = cycle(found), time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        evaluate(Model(lambda _: next(results), classes, fingerprint="replay"), data=data, out=out)
    seconds = time.perf_counter() - start
    # Not getrusage, whose peak a child inherits from the process that holds the model.
    peak = status_bytes("VmHWM")
    total = sum(len(x.scores) for x in islice(cycle(found), count))
    return (
        f"{count:,} images, {total:,} detections: {1000 * seconds / count:.1f} ms an image, "
        f"and a peak of {peak / 2**20:,.0f} MiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--timed", type=int, default=20, help="images that the model is run on")
    parser.add_argument("--counts", type=int, nargs="+", default=[1000, 10_000])
    options = parser.parse_args()

    model, data = load_model(options.model), open_dataset(options.data)
    samples = data.split(only_or_test_split(data, None))[: options.timed]
    images = list(map(read_sample, samples))
    model(images[0])
    start = time.perf_counter()
    found = list(map(model, images))
    print(f"The model: {1000 * (time.perf_counter() - start) / len(images):.0f} ms an image")
    few = replace(data, splits={"val": samples})
    for count in options.counts:
        with ProcessPoolExecutor(1) as process:
            print(process.submit(replay, few, found, model.classes, count).result())


if __name__ == "__main__":
    main()
