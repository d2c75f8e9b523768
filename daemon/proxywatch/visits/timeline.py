"""Each client's visits in the order they started."""

import numpy as np
from numpy.typing import NDArray

from proxywatch.base.frames import stable_order
from proxywatch.base.times import DAY, MINUTE
from proxywatch.visits.recent import Records

_LONGEST_PAUSE = 10 * MINUTE

# A key holds the years 1970 to 2109, and tells apart any two million clients in a row.
_TIME_BITS, _CLIENTS = 42, 1 << 21


class Timeline:
    """`positions` says which of the visits has each place in it."""

    def __init__(self, visits: Records) -> None:
        keys = self.key(visits["client"], visits["start"])
        self.positions = stable_order(keys >> _TIME_BITS, keys & ((1 << _TIME_BITS) - 1))
        self._keys = keys.take(self.positions)

    @staticmethod
    def key(client: NDArray[np.integer], start: NDArray[np.integer]) -> NDArray[np.int64]:
        """Orders by client and then by time. The keys of two clients are at least a day apart."""
        offset = np.clip(start, 0, (1 << _TIME_BITS) - 1 - DAY)
        keys: NDArray[np.int64] = ((client.astype(np.int64) & (_CLIENTS - 1)) << _TIME_BITS) + offset
        return keys

    def index_of(self, client: NDArray[np.integer], start: NDArray[np.integer]) -> NDArray[np.intp]:
        """Returns where each client's first visit at or after each time is, or would be."""
        return np.searchsorted(self._keys, self.key(client, start))

    def pauses(self) -> NDArray[np.int64]:
        return np.minimum(np.diff(self._keys, prepend=self._keys[0] - _LONGEST_PAUSE), _LONGEST_PAUSE)

    def count_after(self, client: NDArray[np.integer], start: NDArray[np.integer], span: int) -> NDArray[np.intp]:
        """Returns how many visits follow each of these within the span."""
        return self.index_of(client, start + span) - self.index_of(client, start) - 1
