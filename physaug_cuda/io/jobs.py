"""Goes through many images, of which some may fail while the rest are done."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from physaug_cuda.io.messages import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED = 16  # for each thread, so that one slow item does not leave the others idle


def attempt(work: Callable[[Item], object], item: Item) -> str | None:
    """Why the item is bad, if it is. Any other error, such as a full disk's, ends the job."""
    try:
        work(item)
    except InputError as error:
        return str(error)
    return None


def failures(attempts: Iterable[str | None], title: str, total: int) -> Iterator[str]:
    """Shows progress, and yields each reason once: an image fails for each of its copies."""
    seen = set()
    for failure in progress(attempts, title, total):
        if failure and failure not in seen:
            seen.add(failure)
            yield failure


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    """A bar that appears only on a terminal, and only once the job has taken a second."""
    from tqdm import tqdm  # only the commands need it

    return tqdm(items, title, total, leave=False, unit="image", disable=None, delay=1)


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int | None = None,
    stop: Event | None = None,
) -> Generator[Result, None, None]:
    """As `map` does. After an error or Ctrl-C, each thread finishes just the item that it is on.

    `stop` is set then, for work that can leave a long item unfinished.
    """
    threads = threads or min(usable_cores(), 16)
    pool, started = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > _QUEUED * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    except BaseException:
        if stop:
            stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
