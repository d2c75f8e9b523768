"""Works out facts once for each distinct value, and gives them to every row that has it."""

from collections.abc import Callable
from weakref import WeakMethod

import numpy as np
import polars as pl
from numpy.typing import NDArray

_SLOTS = 1 << 20
_MOST_REMEMBERED = 1 << 19  # and the most rows that a call may have


class Memo:
    """The method `learn` takes the first row of each value that isn't remembered, and returns facts for each.

    It is a cache with one value to a slot, so `learn` may be asked about a value again and must then say the same.
    """

    def __init__(self, keys: list[str], learn: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._keys = keys
        # Its owner holds this memo. A cycle would keep both, and their megabytes, long after a reload.
        self._learn = WeakMethod(learn)
        self._forget()

    def _forget(self) -> None:
        self._places = np.zeros(_SLOTS, np.uint32)
        self._hashes = np.zeros(_MOST_REMEMBERED, np.uint64)  # by place in the facts
        self._facts = pl.DataFrame()

    def facts(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        if len(self._facts) + len(rows) > _MOST_REMEMBERED:
            self._forget()
        hashes = _hash([rows[key] for key in self._keys])
        slots = (hashes & (_SLOTS - 1)).view(np.int64)
        places = self._places.take(slots)
        unknown = np.flatnonzero(self._hashes.take(places) != hashes)
        if len(unknown) or not self._facts.width:
            _, firsts, which = np.unique(hashes[unknown], return_index=True, return_inverse=True)
            in_order = np.argsort(firsts)
            firsts, known = unknown[firsts[in_order]], len(self._facts)
            places[unknown] = known + np.argsort(in_order)[which]
            learn = self._learn()
            assert learn
            learnt = learn(rows[firsts])
            self._facts = self._facts.extend(learnt) if known else learnt
            self._hashes[known : known + len(firsts)] = hashes[firsts]
            self._places[slots[firsts]] = places[firsts]
        chosen = pl.Series(places)
        return pl.DataFrame([self._facts[column].gather(chosen) for column in columns])


def _hash(columns: list[pl.Series]) -> NDArray[np.uint64]:
    hashes = np.ones(len(columns[0]), np.uint64)
    for seed, column in enumerate(columns):
        hashes += column.hash(seed).to_numpy()
    return hashes
