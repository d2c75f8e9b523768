"""Quantities and text as people read them."""

import math
from collections.abc import Sequence


def in_bytes(count: float) -> str:
    for size, unit in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if count >= size:
            return f"{count / size:.{count < 10 * size:d}f} {unit}"
    return f"{count:.0f} B"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_score(score: float) -> str:
    """Rounded down, so that no score seems to reach a threshold, or 1."""
    return f"{math.floor(round(score * 1e5, 6)) / 1e5:.5f}"


def as_confidence(confidence: float) -> str:
    return as_score(confidence)[:4]


def some_of(names: Sequence[str], most: int, total: int | None = None) -> str:
    """`total` is how many there are, if `names` has only the first."""
    more = (total or len(names)) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def printable(text: str) -> str:
    """Replaces escapes, line breaks and invisible characters."""
    return text if text.isprintable() else "".join(character if character.isprintable() else "?" for character in text)


def name_client(address: str, user: str | None) -> str:
    return f"{address} ({user})" if user else address
