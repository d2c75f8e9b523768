"""What a dialect is: a way to cut lines into fields, whose meaning is then the same for all."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from proxywatch.logs.options import LogOptions
from proxywatch.logs.request import Outcome

# How a log writes that it has no value.
ABSENT = ("-", "")

TEXT_FIELDS = (
    "client",
    "user",
    "agent",
    "method",
    "url",
    "stated_host",  # goes before the URL's host
    "fallback_host",  # serves where the URL has none
    "server",  # the address that the proxy connected to
    "referer",
    "mime",
    "proxy_category",
)
NUMBER_FIELDS = ("status", "server_port", "uploaded", "downloaded", "duration_ms")


@dataclass(frozen=True)
class Dialect:
    name: str
    fields: frozenset[str]
    # Takes `line` and `text`. Gives `line` and a text column for each field, for the lines in this dialect only.
    cut: Callable[[pl.DataFrame], pl.DataFrame]
    # Adds `time`, `outcome`, `tunnel`, `routine` (no client's request) and `via_proxy` (the server is a proxy).
    read: Callable[[pl.DataFrame, LogOptions], pl.DataFrame]
    # Whether a line whose URL names no host is routine, rather than a request that was broken off.
    needs_host: bool


def outcome(challenged: pl.Expr, denied: pl.Expr, failed: pl.Expr) -> pl.Expr:
    """The first that is true wins."""
    return (
        pl.when(challenged)
        .then(pl.lit("challenged", Outcome))
        .when(denied)
        .then(pl.lit("denied", Outcome))
        .when(failed)
        .then(pl.lit("failed", Outcome))
        .otherwise(pl.lit("allowed", Outcome))
    )


def in_utc(local: pl.Expr, timezone: str) -> pl.Expr:
    """The hour that repeats in autumn is read as its first pass; the one skipped in spring as winter time."""
    if timezone == "UTC":
        return local.dt.replace_time_zone("UTC")

    def convert(time: pl.Expr) -> pl.Expr:
        zoned = time.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
        return zoned.dt.convert_time_zone("UTC")

    hour = pl.duration(hours=1, time_unit="ms")
    return pl.coalesce(convert(local), convert(local - hour) + hour)
