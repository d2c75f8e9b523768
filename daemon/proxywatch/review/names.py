"""Reads a name or an address that the admin typed, in any form that a list may have."""

import polars as pl

from proxywatch.detect.entries import explain_unusable, read_destinations, read_entries
from proxywatch.errors import InputError
from proxywatch.hosts import canonical_host


def read_target(text: str) -> str:
    """For a decision, which covers all that is under the name. So a URL with a path is refused."""
    if not text.isprintable() or any(map(str.isspace, text.strip())):
        raise InputError(f"{text!r} is not one host name or address")
    entries = read_entries(pl.DataFrame({"line": [1], "text": [text]}))
    rows = entries.select(pl.coalesce("host", "ip"), explain_unusable(pl.col("text")).alias("problem")).rows()
    target, problem = rows[0] if rows else (None, "not a host name or an address")
    if not target and text.isalpha():
        target = canonical_host(text)  # a list refuses a single word, but it is what a top-level domain looks like
    if not target or "/" in target:
        raise InputError(f"cannot use {text!r}: {'a range belongs in a list file' if target else problem}")
    return str(target)


def read_destination(text: str) -> str:
    """For a look-up. Here a URL stands for its host."""
    host, ip = read_destinations(pl.Series([text])).row(0) if text.isprintable() else (None, None)
    if not (host or ip):
        raise InputError(f"{text!r} is not a host name or an address")
    return str(host or ip)
