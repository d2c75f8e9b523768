"""What time the log says it is, which a short run of misdated lines doesn't change.

Each line gives a reading: the median of the last nine. Readings more than a day apart make a jump, and the further a
jump goes, the more lines in a row must bear it out. The clock depends only on the lines so far, never on the batch.
"""

from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from proxywatch.base.frames import Numbers
from proxywatch.base.times import DAY, FOREVER

_MEDIAN_OF = 9
# So many lines in a row are believed, whatever they say.
LONG_RUN = 1000


class Readings(NamedTuple):
    """The clock after each of some lines."""

    now: Numbers
    confirmed: Numbers


@dataclass
class LogClock:
    """It is stored by the names of its fields."""

    now: int | None = None
    # What can't be undone goes by this. It is `now`, but follows a jump ahead only after a day or a long run.
    confirmed: int = -FOREVER
    believed: int = 0  # how many lines it has followed
    last_times: list[int] = field(default_factory=list)
    last_reading: int = 0
    witnesses: int = 0  # lines that bear out a jump which it has yet to follow
    needed: int = 0  # how many that takes, or 0 if there is no such jump
    landing: list[int] | None = None  # until a jump is confirmed: where it led, and `believed` at that line

    def advance(self, times: Numbers, real_time: int) -> Readings:
        medians = self._medians(times)
        if self.now is None:
            self.now = self.confirmed = self.last_reading = int(medians[0])
        jumps = np.abs(np.diff(medians, prepend=self.last_reading)) > DAY
        after = Readings(np.empty_like(medians), np.empty_like(medians))
        for first, end in pairwise(sorted({0, *np.flatnonzero(jumps).tolist(), len(medians)})):
            if jumps[first]:
                self._doubt(int(medians[first]), real_time)
            doubted = first + self._lines_in_doubt(times[first:end])
            after.now[first:doubted], after.confirmed[first:doubted] = self.now, self.confirmed
            if doubted < end:
                after.now[doubted:end] = medians[doubted:end]
                after.confirmed[doubted:end] = self._follow(medians[doubted:end])
            self.last_reading = int(medians[end - 1])
        return after

    def _medians(self, times: Numbers) -> Numbers:
        both = np.concatenate([np.array(self.last_times, np.int64), times])
        counts = range(len(self.last_times) + 1, min(_MEDIAN_OF, len(both) + 1))
        medians = np.array([np.sort(both[:count])[(count - 1) // 2] for count in counts], np.int64)
        if len(both) >= _MEDIAN_OF:
            medians = np.append(medians, _medians_of_nine(both))
        self.last_times = both[1 - _MEDIAN_OF :].tolist()
        return medians

    def _doubt(self, reading: int, real_time: int) -> None:
        """A jump takes a line for each day that it spans."""
        assert self.now is not None
        if not self.needed:
            self.witnesses = _MEDIAN_OF // 2  # it took those to move the median
        # On a sparse log one jump follows another, and they must not add up faster than their witnesses do.
        longest = max(self.needed, abs(reading - self.last_reading) // DAY)
        needed = min(abs(reading - self.now) // DAY, longest, LONG_RUN)
        # The first lines of a log may be the wrong ones, so it is enough to outnumber them with a possible date.
        self.needed = min(needed, self.believed + 1) if reading <= real_time + DAY else needed

    def _lines_in_doubt(self, times: Numbers) -> int:
        """Counts the witnesses among these. Returns how many lines come before the one that makes enough."""
        if not self.needed:
            return 0
        witnesses = self.witnesses + np.cumsum(np.abs(times - (self.now or 0)) > DAY)
        self.witnesses = int(witnesses[-1])
        return int(witnesses.searchsorted(self.needed))

    def _follow(self, readings: Numbers) -> Numbers:
        """Takes readings with no jump among them. Gives the confirmed time after each."""
        assert self.now is not None
        if (step := int(readings[0]) - self.now) > DAY:
            self.confirmed, self.landing = self.now, [int(readings[0]), self.believed]
        elif step < -DAY:
            self.landing = None
        confirmed = readings.copy()
        if self.landing:
            time, believed = self.landing
            waits = int(np.append(readings >= time + DAY, True).argmax())
            waits = min(waits, believed + LONG_RUN - self.believed)
            confirmed[:waits] = self.confirmed
            self.landing = self.landing if waits == len(readings) else None
        self.now, self.confirmed, self.needed = int(readings[-1]), int(confirmed[-1]), 0
        self.believed += len(readings)
        return confirmed

    def last_line(self) -> int:
        """A median trails a quiet log by hours. This is the latest of the last lines that is near it."""
        near = (time for time in self.last_times if time <= self.confirmed + DAY)
        return max(near, default=-FOREVER)


def _medians_of_nine(times: Numbers) -> Numbers:
    """Of three sorted threes, it is the median of the highest low, the middle median and the lowest high."""

    def in_order(one: Numbers, two: Numbers, three: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        low, high = np.minimum(one, two), np.maximum(one, two)
        return np.minimum(low, three), np.maximum(low, np.minimum(high, three)), np.maximum(high, three)

    lows, middles, highs = ((each[:-6], each[3:-3], each[6:]) for each in in_order(times[:-2], times[1:-1], times[2:]))
    return in_order(reduce(np.maximum, lows), in_order(*middles)[1], reduce(np.minimum, highs))[1]


def history_start(first_times: list[int]) -> int:
    """Returns the first of a log's first times that no gap of over a day parts from their median."""
    ordered = np.sort(first_times)
    group = np.cumsum(np.diff(ordered, prepend=ordered[0]) > DAY)
    main = ordered[group == group[(len(ordered) - 1) // 2]]
    return next(time for time in first_times if main[0] <= time <= main[-1])
