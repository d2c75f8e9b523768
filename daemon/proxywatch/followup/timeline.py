"""Each client's visits in the order they started, which tells a page from its parts and a person from a program."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.followup.groups import runs
from proxywatch.followup.recent import PAGE, PART, VISIT, WITHIN, Excerpt, Visits
from proxywatch.times import DAY, MINUTE, SECOND

# A page's parts follow one another more closely than this.
PAUSE = 2500
# No person goes from one page to the next in this time.
INSTANT = 1000
_PARTS_LOAD_WITHIN = 8 * SECOND
_LONGEST_PAUSE = 10 * MINUTE
# No person asks again in this many different minutes of the span without getting anything.
RETRY_MINUTES, RETRY_SPAN = 5, 30 * MINUTE

# A key holds the years 1970 to 2109, and tells apart any two million clients in a row.
_TIME_BITS, _CLIENTS = 42, 1 << 21


class Timeline:
    """`positions` says which of the visits has each place in it."""

    def __init__(self, visits: Visits) -> None:
        keys = self.key(visits["client"], visits["start"])
        order = np.argsort(keys)
        self._keys = keys.take(order)
        # Equal keys go back into log order. Both sorts together are quicker than NumPy's stable one.
        self.positions = np.sort(runs(self._keys) << 32 | order) & 0xFFFF_FFFF

    @staticmethod
    def key(client: NDArray[np.integer], start: NDArray[np.integer]) -> NDArray[np.int64]:
        """Orders by client and then by time. The keys of two clients are at least a day apart."""
        offset = np.clip(start, 0, (1 << _TIME_BITS) - 1 - DAY)
        keys: NDArray[np.int64] = ((client.astype(np.int64) & (_CLIENTS - 1)) << _TIME_BITS) + offset
        return keys

    def index_of(self, client: NDArray[np.integer], start: NDArray[np.integer]) -> NDArray[np.intp]:
        """Returns where each client's first visit at or after each time is, or would be."""
        return np.searchsorted(self._keys, self.key(client, start))

    def just_before(self, index: int, span: int) -> slice:
        """Returns the places of the client's visits in the span up to this one, itself included."""
        return slice(*self._keys.searchsorted((self._keys[index] - span, self._keys[index] + 1)))

    def pauses(self) -> NDArray[np.int64]:
        return np.minimum(np.diff(self._keys, prepend=self._keys[0] - _LONGEST_PAUSE), _LONGEST_PAUSE)

    def parts_after(self, client: NDArray[np.integer], start: NDArray[np.integer]) -> NDArray[np.intp]:
        return self.index_of(client, start + _PARTS_LOAD_WITHIN) - self.index_of(client, start) - 1


def with_hindsight(excerpt: Excerpt) -> tuple[Timeline, pl.DataFrame]:
    """Returns the visits in timeline order.

    A visit is `opened` if its site began a burst of requests, or the log says it is a page. HTML that follows
    another page at once may be a frame, so it is not `surely_opened`, which is what tallies count.
    """
    timeline = Timeline(excerpt.visits)
    pause = timeline.pauses()
    column = {name: excerpt.visits[name].take(timeline.positions) for name in VISIT.names or ()}
    leaders = np.flatnonzero(pause >= PAUSE)
    bursts = np.diff(leaders, append=len(pause))
    led = (column["site"] == column["site"][leaders].repeat(bursts)) & (column["sign"][leaders] != PART).repeat(bursts)
    led &= column["start"] >= excerpt.known_from
    said = (column["sign"] >= PAGE) & ~column["inferred"]
    return timeline, pl.DataFrame(
        {
            **column,
            "pause": pause,
            "opened": led | said,
            "surely_opened": led | (said & ((column["sign"] == WITHIN) | (pause > INSTANT))),
            "settled": timeline.positions < excerpt.focus.start,
            "focus": (timeline.positions >= excerpt.focus.start) & (timeline.positions < excerpt.focus.stop),
        }
    )
