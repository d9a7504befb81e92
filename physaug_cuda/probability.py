"""The probability `p`, which a loader's workers follow when their parent process changes it."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable
from ctypes import c_double, sizeof
from multiprocessing.context import get_spawning_popen
from multiprocessing.util import register_after_fork
from typing import Any

import torch
from torch import Tensor
from torch.utils.data._utils import worker

from physaug_cuda.distributions import as_probability

_Page = mmap.mmap | Tensor


class Probability:
    """Each process has its own value. A loader worker reads its parent's, until it sets one."""

    def __init__(self, value: float) -> None:
        self._parents: _Cell | None = None
        self._own(value)
        register_after_fork(self, Probability._adopt)

    def get(self) -> float:
        # What get_worker_info returns. torch.compile cannot trace that function.
        if self._parents is not None and worker._worker_info is not None:
            return self._parents.number.value
        return self._value

    def set(self, value: float) -> None:
        self._adopt()
        self._value, self._parents = as_probability("p", value), None
        for cell in self._cells.values():
            cell.number.value = self._value

    def __getstate__(self) -> dict[str, Any]:
        """Only a spawned process gets a cell to follow. A copy or a file stays on its own."""
        if get_spawning_popen() is None:
            return {"value": self.get(), "parents": None}
        self._adopt()
        return {"value": self.get(), "parents": self._cell(_page_for_spawns)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Probability.__init__(self, state["value"])
        self._parents = state["parents"]

    def _own(self, value: float) -> None:
        self._value, self._pid = as_probability("p", value), os.getpid()
        self._cells: dict[Callable[[], _Page], _Cell] = {}
        self._cell(_page_for_forks)  # a fork comes unannounced

    def _adopt(self) -> None:
        """A forked process must not write to its parent's cells, and may start workers itself."""
        if self._pid != os.getpid():
            self._parents = self._cells[_page_for_forks]
            self._own(self._value)

    def _cell(self, new_page: Callable[[], _Page]) -> _Cell:
        if new_page not in self._cells:
            self._cells[new_page] = _Cell.unused(new_page)
            self._cells[new_page].number.value = self._value
        return self._cells[new_page]


def _page_for_forks() -> _Page:
    return mmap.mmap(-1, mmap.PAGESIZE)  # needs no file


def _page_for_spawns() -> _Page:
    return torch.empty(mmap.PAGESIZE, dtype=torch.uint8, device="cpu").share_memory_()


_spare: dict[tuple[int, Callable[[], _Page]], list[tuple[_Page, int]]] = {}


class _Cell:
    """A number in shared memory. Hundreds share a page, which goes when the last of them does."""

    def __init__(self, page: _Page, offset: int) -> None:
        self._place = (page, offset)
        self.number = c_double.from_buffer(
            page.numpy().data if isinstance(page, Tensor) else page, offset
        )

    @staticmethod
    def unused(new_page: Callable[[], _Page]) -> _Cell:
        spare = _spare.setdefault((os.getpid(), new_page), [])
        try:
            return _Cell(*spare.pop())
        except IndexError:
            page, step = new_page(), sizeof(c_double)
            spare.extend([(page, offset) for offset in range(step, mmap.PAGESIZE, step)])
            return _Cell(page, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cell, self._place
