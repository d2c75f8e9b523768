"""Works out facts once for each distinct value, and gives them to every row that has it."""

from collections.abc import Callable

import numpy as np
import polars as pl

_SLOTS = 1 << 20
_MOST_REMEMBERED = 1 << 19  # and the most rows that a call may have


class Memo:
    """`learn` takes the first row of each value that isn't remembered, and returns a row of facts for each.

    It is a cache with one value to a slot, so `learn` may be asked about a value again and must then say the same.
    """

    def __init__(self, keys: list[str], learn: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._keys = keys
        self._learn = learn
        self._forget()

    def _forget(self) -> None:
        self._places = np.zeros(_SLOTS, np.int32)
        self._hashes = np.zeros(_MOST_REMEMBERED, np.uint64)  # by place in the facts
        self._facts = pl.DataFrame()

    def facts(self, rows: pl.DataFrame) -> pl.DataFrame:
        if len(self._facts) + len(rows) > _MOST_REMEMBERED:
            self._forget()
        hashes = rows[self._keys].hash_rows().to_numpy()
        slots = (hashes % _SLOTS).astype(np.intp)
        places = self._places[slots]
        unknown = np.flatnonzero(self._hashes[places] != hashes)
        if len(unknown) or not self._facts.width:
            _, firsts, which = np.unique(hashes[unknown], return_index=True, return_inverse=True)
            in_order = np.argsort(firsts)
            firsts, known = unknown[firsts[in_order]], len(self._facts)
            places[unknown] = known + np.argsort(in_order)[which]
            learnt = self._learn(rows[firsts])
            self._facts = self._facts.extend(learnt) if known else learnt
            self._hashes[known : known + len(firsts)] = hashes[firsts]
            self._places[slots[firsts]] = places[firsts]
        return self._facts[places.astype(np.uint32)]
