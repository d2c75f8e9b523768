"""Units of log time, times as people and other programs read them, and a budget for jobs that repeat."""

import math
from datetime import UTC, datetime, timedelta, tzinfo

# Log time is in milliseconds.
SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
FOREVER = 1 << 62  # later than any time, with room to add to it

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def in_zone(time: int, zone: tzinfo) -> datetime:
    return (_EPOCH + timedelta(milliseconds=time)).astimezone(zone)


def rfc3339(milliseconds: int, zone: tzinfo = UTC) -> str:
    time = in_zone(milliseconds, zone)
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds").replace("+00:00", "Z")


def from_rfc3339(text: str) -> int:
    return milliseconds(datetime.fromisoformat(text) - _EPOCH)


def milliseconds(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


def in_words(seconds: float, fractions: bool = False) -> str:
    for least, size, unit in ((172_800, 86_400, "days"), (7200, 3600, "hours"), (90, 60, "min")):
        if seconds >= least:
            return f"{seconds / size:.0f} {unit}"
    return f"{round(seconds, 3):.2g} s" if fractions and 0 < seconds < 2 else f"{seconds:.0f} s"


def to_the_minute(time: int, zone: tzinfo = UTC) -> str:
    """The reader must be told the zone."""
    return rfc3339(time, zone)[:16].replace("T", " ")


def with_zone(time: int, zone: tzinfo) -> str:
    """As 2026-09-08 14:05 BST."""
    return f"{to_the_minute(time, zone)} {in_zone(time, zone).tzname()}"


def from_seconds(seconds: float) -> int:
    """The wall clock counts in seconds."""
    return int(seconds * SECOND)


class TimeBudget:
    """Holds a job that repeats to a share of the time, however slow it grows. Times are seconds on the caller's clock.

    Up to `saved_up` seconds of rest count towards later runs, so a job that seldom runs needn't wait.
    """

    def __init__(self, share: float, saved_up: float = 0.0) -> None:
        self._share = share
        self._saved_up = saved_up
        self.due = -math.inf  # when the job may run again

    def spend(self, now: float, seconds: float) -> None:
        self.due = max(self.due, now - self._saved_up) + seconds / self._share

    def reset(self) -> None:
        self.due = -math.inf
