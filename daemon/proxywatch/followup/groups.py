"""Grouping in NumPy, which on a segment's integers takes a fraction of the time of polars' `group_by`."""

import numpy as np
from numpy.typing import NDArray

from proxywatch.followup.standing import CLIENT_BITS

Numbers = NDArray[np.integer]
Mask = NDArray[np.bool_] | slice
_EVERY = slice(None)


class Groups:
    """Rows grouped by an id. A table of all ids up to the highest takes the place of sorting them."""

    def __init__(self, ids: Numbers) -> None:
        is_used = np.zeros(int(ids.max(initial=0)) + 1, bool)
        is_used[ids] = True
        self.ids = np.flatnonzero(is_used)
        places = np.empty(len(is_used), np.intp)
        places[self.ids] = np.arange(len(self.ids))
        self.of_row = places.take(ids)

    def count(self, among: Mask = _EVERY) -> NDArray[np.intp]:
        return np.bincount(self.of_row[among], minlength=len(self.ids))

    def extreme(
        self, pick: np.ufunc, values: NDArray[np.int64], otherwise: int, among: Mask = _EVERY
    ) -> NDArray[np.int64]:
        found = np.full(len(self.ids), otherwise)
        pick.at(found, self.of_row[among], values[among])
        return found

    def client_bits(self, clients: Numbers, among: Mask = _EVERY) -> NDArray[np.int64]:
        seen = np.zeros(len(self.ids) * 64, bool)
        remainders = clients - clients // CLIENT_BITS * CLIENT_BITS  # NumPy's % is slower
        seen[(self.of_row * 64 + remainders)[among]] = True
        return np.packbits(seen, bitorder="little").view("<i8")


def runs(*columns: Numbers) -> NDArray[np.intp]:
    """Numbers the runs of equal rows, from 0."""
    return np.cumsum(np.any([np.diff(column, prepend=column[:1]) != 0 for column in columns], axis=0))
