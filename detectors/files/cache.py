"""A private cache on disk, of bounded size."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diskcache

# A cache that cannot be used only costs time.
_UNUSABLE = (OSError, sqlite3.Error, diskcache.Timeout)


def user_cache(name: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "physaug", name).absolute()


def make_private(folder: Path) -> Path:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


@dataclass(frozen=True)
class Cache:
    """Text or bytes by key, for any number of processes. Past `limit` bytes the oldest go."""

    folder: Path
    limit: int

    def get(self, keys: Sequence[str]) -> list[Any]:
        with suppress(*_UNUSABLE), self._open() as entries, entries.transact():
            return [entries.get(key) for key in keys]
        return [None] * len(keys)

    def put(self, values: Mapping[str, str | bytes]) -> None:
        with suppress(*_UNUSABLE), self._open() as entries, entries.transact():
            for key, value in values.items():
                entries.set(key, value)

    def _open(self) -> diskcache.Cache:
        # SQLite's default journal needs shared memory, which a home on NFS does not have.
        options = {"sqlite_journal_mode": "truncate", "sqlite_synchronous": 0}
        return diskcache.Cache(make_private(self.folder), size_limit=self.limit, **options)
