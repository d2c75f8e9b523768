"""Reads a duration that was given as an option."""

from datetime import timedelta

from proxywatch.config.schema import parse_duration
from proxywatch.errors import InputError

_LONGEST = timedelta(days=36_500)


def read_duration(option: str, text: str) -> timedelta:
    try:
        span = parse_duration(text)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{option}: {error}, found {text!r}") from None
    if not timedelta(0) < span <= _LONGEST:
        raise InputError(f"{option}: expected more than 0s and at most {_LONGEST.days}d, found {text!r}")
    return span
