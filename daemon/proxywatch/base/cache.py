"""Works out facts once for each distinct key, keeps them, and gives them to every row that has that key."""

import threading
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import copied, fingerprints, rows_at, stacked

_MOST_KEPT = 70_000
_MOST_COMPUTED_AT_ONCE = 1 << 13  # computing takes far more memory than keeping
# Each addition to the facts brings buffers of several kilobytes, however little it holds.
_ADDITIONS_BETWEEN_COPIES = 64

Hashes = NDArray[np.uint64]


class Cache:
    """It forgets everything when it is full, so facts must not depend on whether their key has been seen before."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # each source is parsed in a thread of its own
        self._forget()

    def _forget(self) -> None:
        self._facts = pl.DataFrame()
        self._additions = 0
        # polars' own look-ups rebuild their table at each call, which makes a replay a quarter slower.
        # In each slot a key's hash, or 0, and its row in the facts, or -1.
        self._hashes: Hashes = np.zeros(0, np.uint64)
        self._places = np.zeros(0, np.int32)

    def get(self, keys: pl.DataFrame, compute: Callable[[pl.Series], pl.DataFrame], *columns: str) -> pl.DataFrame:
        """Gives a row of facts for each row of keys.

        `compute` takes the positions of unknown keys' first rows, and returns a row of facts for each. It may be called
        several times, in the order of the rows, and with none.
        """
        hashes = fingerprints(keys) | np.uint64(1)
        with self._lock:
            self._make_room(len(hashes))
            slots = self._claim(hashes)
            places = self._places.take(slots)
            if len(unknown := np.flatnonzero(places < 0)) or not self._facts.width:
                firsts = np.sort(unknown[np.unique(slots[unknown], return_index=True)[1]])
                try:
                    for some in np.array_split(firsts, 1 + len(firsts) // _MOST_COMPUTED_AT_ONCE):
                        self._add(slots[some], compute(pl.Series(some, dtype=pl.UInt32)))
                except BaseException:
                    self._forget()  # or slots that lead to no facts would fill the table
                    raise
                places[unknown] = self._places[slots[unknown]]
            return rows_at(self._facts[columns] if columns else self._facts, places.view(np.uint32))

    def _add(self, slots: NDArray[np.int64], computed: pl.DataFrame) -> None:
        known, computed = len(self._facts), copied(computed)
        self._facts = stacked([self._facts, computed]) if known else computed
        self._places[slots] = np.arange(known, len(self._facts))
        self._additions += 1
        if not self._additions % _ADDITIONS_BETWEEN_COPIES:
            self._facts = copied(self._facts)

    def _make_room(self, count: int) -> None:
        if len(self._facts) > _MOST_KEPT:
            self._forget()
        if (needed := (len(self._facts) + count) * 5 // 4) >= len(self._hashes):
            hashes, places = self._hashes[self._places >= 0], self._places[self._places >= 0]
            size = 1 << needed.bit_length()
            self._hashes, self._places = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
            self._places[self._claim(hashes)] = places

    def _claim(self, hashes: Hashes) -> NDArray[np.int64]:
        """Returns each hash's slot, which for a new one is the first that is free from where it points."""
        last = len(self._hashes) - 1
        slots = (hashes >> 1).view(np.int64) & last
        seeking = np.flatnonzero(self._hashes.take(slots) != hashes)
        while len(seeking):
            tried, wanted = slots[seeking], hashes[seeking]
            is_free = self._hashes[tried] == 0
            self._hashes[tried[is_free]] = wanted[is_free]
            seeking = seeking[self._hashes[tried] != wanted]
            slots[seeking] = (slots[seeking] + 1) & last
        return slots
