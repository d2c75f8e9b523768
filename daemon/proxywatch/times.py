"""Log time as people and other programs read it."""

from datetime import UTC, datetime, timedelta

# Log time is in milliseconds.
SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
FOREVER = 1 << 62  # later than any time, with room to add to it

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rfc3339(milliseconds: int) -> str:
    time = _EPOCH + timedelta(milliseconds=milliseconds)
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds").replace("+00:00", "Z")


def milliseconds(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


def in_words(seconds: float, fractions: bool = False) -> str:
    for least, size, unit in ((172_800, 86_400, "days"), (7200, 3600, "hours"), (90, 60, "min")):
        if seconds >= least:
            return f"{seconds / size:.0f} {unit}"
    return f"{round(seconds, 3):.2g} s" if fractions and 0 < seconds < 2 else f"{seconds:.0f} s"


def to_the_minute(time: int | str) -> str:
    """Takes milliseconds or RFC 3339. The result is in UTC, which the reader must be told."""
    return (time if isinstance(time, str) else rfc3339(time))[:16].replace("T", " ")
