"""What a site's tallies say of it. These are expressions over the columns of the `sites` table."""

import polars as pl

from proxywatch.times import HOUR

WIDE_USE_CLIENTS = 5
# Clients are tallied as bits, so a site's row says how many they were (up to a few dozen) but not who.
CLIENT_BITS = 61


def outside_clients() -> pl.Expr:
    return pl.col("outside_clients").bitwise_count_ones()


def in_wide_use(history_start: int) -> pl.Expr:
    """Used by many outside windows, from before any evidence against it or from as far back as the logs go."""
    early = pl.col("early_clients").bitwise_count_ones()
    return (early >= WIDE_USE_CLIENTS) | (may_be_in_wide_use(history_start) & (early > 0))


def may_be_in_wide_use(history_start: int) -> pl.Expr:
    """Used by many, and seen so early that the logs can't tell an old site from one that is spreading."""
    always_there = (pl.col("first_seen") <= history_start + HOUR).fill_null(False)
    return always_there & (outside_clients() >= WIDE_USE_CLIENTS)


def is_well_known() -> pl.Expr:
    """Seen so often that a few clients' habits can't have skewed its tallies."""
    return pl.col("requests") >= 2000


def is_background() -> pl.Expr:
    """Seldom opened by a person: adverts, trackers, content networks and what programs poll.

    In a real TMG log, 88% of YouTube's requests counted as opened, and 25% of DoubleClick's.
    """
    return (outside_clients() >= WIDE_USE_CLIENTS) & (pl.col("opened") * 3 < pl.col("requests"))
