"""Where the index keeps things: numbers in arrays that grow, and text in temporary files."""

import mmap
import os
import tempfile
from array import array
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewardlab.analysis.viewing.searching import matching

Array = NDArray[Any]

_REMEMBERED_TEXTS, _REMEMBERED_SEARCHES = 50_000, 8


class Table:
    """Named columns of numbers. Rows are added as tuples, and join the arrays when a column is next read."""

    def __init__(self, **types: str) -> None:
        self._type = np.dtype(list(types.items()))
        self._columns = {name: np.empty(0, kind) for name, kind in types.items()}
        self._size = 0
        self._waiting: list[tuple[object, ...]] = []

    def __len__(self) -> int:
        return self._size + len(self._waiting)

    def add(self, *row: object) -> None:
        self._waiting.append(row)
        if len(self._waiting) >= 4096:
            self._settle()

    def __getitem__(self, name: str) -> Array:
        if self._waiting:
            self._settle()
        return self._columns[name][: self._size]

    def _settle(self) -> None:
        rows, size = np.array(self._waiting, self._type), len(self)
        for name, column in self._columns.items():
            if size > len(column):
                self._columns[name] = np.empty(2 * size, column.dtype)
                self._columns[name][: self._size] = column[: self._size]
            self._columns[name][self._size : size] = rows[name]
        self._size, self._waiting = size, []


class Names(dict[Any, int]):
    """Numbers each key as it is first looked up."""

    def __missing__(self, key: object) -> int:
        number = self[key] = len(self)
        return number


class Spool:
    """Pieces of text, by number, in a file that has no name and so can't be left behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=1 << 18)  # noqa: SIM115
        self._ends = array("q", [0])
        self._recent: dict[int, int] = {}
        self._mapped: mmap.mmap | bytes = b""
        self._searches: dict[str, Array] = {}

    def close(self) -> None:
        self._file.close()

    def add(self, text: bytes) -> int:
        self._file.write(text)
        self._ends.append(self._ends[-1] + len(text))
        return len(self._ends) - 2

    def add_once(self, text: bytes) -> int:
        """For texts that repeat, as a group's prompt does."""
        if (number := self._recent.get(key := hash(text))) is None:
            if len(self._recent) >= _REMEMBERED_TEXTS:
                self._recent.clear()
            number = self._recent[key] = self.add(text)
        return number

    def __getitem__(self, number: int) -> bytes:
        self._file.seek(self._ends[number])
        text: bytes = self._file.read(self._ends[number + 1] - self._ends[number])
        self._file.seek(0, os.SEEK_END)
        return text

    def search(self, query: str) -> Array:
        """For each text, whether it matches. A search that is repeated reads only what is new."""
        known = self._searches.pop(query, np.empty(0, bool))
        if len(known) < len(self._ends) - 1:
            self._file.flush()
            if len(self._mapped) < self._ends[-1]:
                self._mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
            ends = np.array(self._ends[len(known) :])
            known = np.concatenate([known, matching(query, np.frombuffer(self._mapped, "u1"), ends)])
        self._searches[query] = known
        if len(self._searches) > _REMEMBERED_SEARCHES:
            del self._searches[next(iter(self._searches))]
        return known


def positions_of(hashes: Array, wanted: Collection[int]) -> Array:
    """Where these hashes stand. A sieve on the low bits is far quicker than `isin` alone, which sorts."""
    listed, sieve = np.fromiter(wanted, "i8"), np.zeros(1 << 16, bool)
    sieve[listed & 0xFFFF] = True
    near = np.flatnonzero(sieve[hashes & 0xFFFF])
    return near[np.isin(hashes[near], listed)]
