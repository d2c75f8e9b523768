"""What a dialect is: a way to cut lines into fields, whose meaning is then the same for all."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from proxywatch.base.frames import where
from proxywatch.logs.dialects.logformat import LogFormat
from proxywatch.logs.options import LogOptions
from proxywatch.logs.request import Outcome

# How a log writes that it has no value.
ABSENT = ("-", "")
_MAX_LABEL = 256


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    fields: frozenset[str]
    # Takes `line` and `text`. Gives `line` and a text column for each field, for the lines in this dialect only.
    cut: Callable[[pl.DataFrame], pl.DataFrame]
    read_times: Callable[[pl.DataFrame, LogOptions], pl.Expr]
    read_user: Callable[[str], str | None]
    # These go by the fields. A `status` is a number by then, and `anonymous` says that there is no user.
    outcome: Callable[[LogOptions], pl.Expr]
    routine: pl.Expr  # true for a line that is no client's request
    via_proxy: pl.Expr  # the server is another proxy
    # Whether a line whose URL names no host is routine, rather than a request that was broken off.
    needs_host: bool
    logformat: LogFormat | None = None  # if it is one of Squid's


def without_lines(lines: pl.DataFrame, taken: pl.DataFrame) -> pl.DataFrame:
    if taken.height == lines.height:
        return lines.clear()
    return where(lines, ~lines["line"].is_in(taken["line"].implode()))


def read_label(text: str) -> str | None:
    label = text[:_MAX_LABEL]
    if not label.isprintable():
        label = "".join(character if character.isprintable() else "\ufffd" for character in label)
    return None if label in ABSENT else label


def given(field: str) -> pl.Expr:
    return pl.all_horizontal(pl.col(field) != absent for absent in ABSENT).fill_null(False)


def is_junk(written: pl.Expr, number: pl.Expr) -> pl.Expr:
    """Whether a field that should hold a number, or a dash, holds something else."""
    return ~pl.when(number.is_null()).then(written).str.contains(r"^-?[0-9]*$").fill_null(True)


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
