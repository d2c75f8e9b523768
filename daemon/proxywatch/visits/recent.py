"""The recent past: every visit that a window may still need.

Records are cut into segments by their order in the log and never by batch. A segment is judged once, when the log has
moved well past it, so the outcome can't depend on how the lines arrived.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import Numbers
from proxywatch.base.times import DAY, FOREVER, HOUR
from proxywatch.names.world import HELP_ROLES
from proxywatch.visits.clock import LogClock

# What is kept of a VISIT, with clients, sites and destinations by their ids. It is stored as it is, so a change here is
# a change of the state's format.
RECORD = np.dtype(
    [
        ("start", "<i8"),
        ("downloaded", "<i8"),  # 0 where the log doesn't say
        ("client", "<u4"),
        ("site", "<u4"),
        ("destination", "<u4"),
        ("page_hint", "i1"),
        ("allowed", "?"),
        ("refused", "?"),  # on a port of the web
        ("inferred", "?"),
        ("listed", "?"),
        ("alerted", "?"),  # by a model
        ("excused", "?"),  # it is listed, but as an advert or as what its client may use
        ("role", "i1"),
        ("familiar", "?"),
    ]
)
Records = NDArray[np.void]

# Segments start small and double, so that a new state soon knows which sites are ordinary.
FIRST_SEGMENT = 1 << 12
FULL_SEGMENT = 1 << 17
# Ranking judges all of these at once, so this bounds its memory. It is half an hour at 300 lines a second.
MAX_UNSETTLED = 4 * FULL_SEGMENT
# A tunnel is logged when it closes, so visits turn up this long after they started.
LATENESS = HOUR
# On a quiet log a segment ends after this long.
LONGEST_SPAN = 7 * DAY
_WEB_PORTS = [80, 443]


def as_records(visits: pl.DataFrame) -> Records:
    """A visit to a help site loses its site and destination. Its client and time stay, to tell its parts from pages."""
    is_kept = ~pl.col("role").is_in(HELP_ROLES)
    columns = visits.with_columns_seq(
        pl.col("downloaded").fill_null(0),
        pl.col("listed") & is_kept,
        pl.col("destination") * is_kept,
        # Proxies refuse other ports whatever the site.
        pl.col("refused") & is_kept & pl.col("port").is_in(_WEB_PORTS).fill_null(True),
        client="client_id",
        site=pl.col("site_id") * is_kept,
        alerted=False,
        excused=False,
    )
    records = np.empty(len(visits), RECORD)
    for name in RECORD.names or ():
        records[name] = columns[name].to_numpy()
    return records


class Segment:
    def __init__(self, number: int, began: int = FOREVER) -> None:
        self.number = number
        self.began = began  # the earliest that the log's clock was while it was open
        self._buffer = np.empty(min(FIRST_SEGMENT << min(number, 20), FULL_SEGMENT), RECORD)
        self._count = 0
        self.earliest, self.latest = FOREVER, -FOREVER
        self._span: tuple[int, int] | None = None

    @property
    def visits(self) -> Records:
        return self._buffer[: self._count]

    @property
    def is_full(self) -> bool:
        return self._count == len(self._buffer)

    def room_for(self, clock: Numbers, span: int) -> int | None:
        """Takes the clock after each of the next visits. Returns how many of them end this segment, if any do."""
        clock = clock[: (room := len(self._buffer) - self._count)]
        if clock.max() > min(self.began, clock.min()) + span:
            beyond = np.flatnonzero(clock > np.minimum(np.minimum.accumulate(clock), self.began) + span)
            room = int(beyond[0]) + 1 if len(beyond) else room
        return room if room <= len(clock) else None

    def append(self, visits: Records) -> None:
        self._buffer[self._count : self._count + len(visits)].view(np.uint8)[:] = visits.view(np.uint8)
        self._count, self._span = self._count + len(visits), None
        starts = np.ascontiguousarray(visits["start"])
        self.earliest, self.latest = min(self.earliest, int(starts.min())), max(self.latest, int(starts.max()))

    def span(self) -> tuple[int, int]:
        """Returns when its visits started, leaving out the odd misdated line and very long tunnel."""
        if not self._span:
            starts = np.sort(self.visits["start"])
            plausible = starts[: starts.searchsorted(starts[len(starts) * 9 // 10] + DAY)]
            self._span = int(plausible[len(plausible) // 1000]), int(plausible[-1])
        return self._span


@dataclass(frozen=True)
class Excerpt:
    """Segments to be judged, among the visits around them. The arrays are in the order of the log."""

    visits: Records
    judged: slice
    known_from: int  # what started before this has lost its neighbours


class Recent:
    """`began` has that of each segment by its number, and so names the open one even while it is empty."""

    def __init__(self, stored: list[tuple[int, bytes]], settled: int, began: dict[int, int], clock: LogClock) -> None:
        self.settled = settled  # the number of the first segment that isn't
        self.clock = clock  # after the last visit of the batch in hand
        self.clock_in_hand: Numbers = np.empty(0, np.int64)  # after each of the visits that are about to join
        self.segments: list[Segment] = []
        for number, data in stored:
            if not self.segments or self.open.number != number:
                self.segments.append(Segment(number, began.get(number, FOREVER)))
            self.open.append(np.frombuffer(data, RECORD))
        if not self.segments or self.open.is_full or self.open.number + 1 in began:
            self.start_segment()

    @property
    def open(self) -> Segment:
        return self.segments[-1]

    def start_segment(self) -> None:
        self.segments.append(Segment(self.open.number + 1 if self.segments else self.settled))

    def unsettled(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.number >= self.settled and len(segment.visits)]

    def now(self) -> int | None:
        return self.clock.now

    def expect(self, clock: Numbers) -> None:
        """Takes the clock after each of the visits that are about to join the open segment."""
        self.clock_in_hand, self.open.began = clock, min(self.open.began, int(clock.min()))

    def last(self, count: int, *names: str) -> list[NDArray[Any]]:
        """Gives these fields of the last so many visits."""
        enough = self.segments[-1:] if len(self.open.visits) >= count else self.segments
        return [np.concatenate([one.visits[name][-count:] for one in enough])[-count:] for name in names]

    def listed(self) -> Records:
        return joined([select(one.visits, np.flatnonzero(one.visits["listed"])) for one in self.segments])

    def next_to_settle(self) -> Segment | None:
        """Returns the next segment to settle, if its time has come. To be asked only when the open one ends."""
        oldest, *later = self.unsettled()
        # A low quantile waits for a source that lags behind the others.
        reached = np.quantile(self.open.visits["start"][-2000:], 0.05, method="lower")
        crowded = sum(len(segment.visits) for segment in later) >= MAX_UNSETTLED - FULL_SEGMENT
        # In a small segment a few misdated visits are enough to stretch its span.
        if later and (crowded or reached >= min(oldest.span()[1], later[0].began + DAY) + LATENESS):
            return oldest
        return None

    def mark_settled(self, segment: Segment) -> None:
        """The segment stays a while longer, as the past of the next."""
        self.settled = segment.number + 1
        self.segments = [kept for kept in self.segments if kept.number >= segment.number]

    def between(self, low: int, high: int) -> Records:
        return joined([_within(segment, low, high) for segment in self.segments])

    def around(self, judged: list[Segment], before: int, after: int) -> Excerpt:
        spans = [segment.span() for segment in judged]
        low, high = min(low for low, _ in spans) - before, max(high for _, high in spans) + after
        earlier = [segment for segment in self.segments if segment.number < judged[0].number]
        past = [_within(segment, low, high) for segment in earlier]
        future = [_within(segment, low, high) for segment in self.segments if segment.number > judged[-1].number]
        first = sum(map(len, past))
        return Excerpt(
            joined([*past, *(segment.visits for segment in judged), *future]),
            slice(first, first + sum(len(segment.visits) for segment in judged)),
            min(max(low, earlier[0].span()[0]), spans[0][0]) if earlier else -FOREVER,
        )


# NumPy copies a record field by field, and plain bytes ten times faster.
_AS_BYTES = np.dtype((np.void, RECORD.itemsize))


def select(visits: Records, positions: NDArray[np.intp]) -> Records:
    chosen: Records = visits.view(_AS_BYTES).take(positions).view(RECORD)
    return chosen


def joined(parts: list[Records]) -> Records:
    return np.concatenate([part.view(_AS_BYTES) for part in parts]).view(RECORD)


def _within(segment: Segment, low: int, high: int) -> Records:
    if segment.latest < low or segment.earliest > high:
        return segment.visits[:0]
    starts = segment.visits["start"]
    return select(segment.visits, np.flatnonzero((starts >= low) & (starts <= high)))
