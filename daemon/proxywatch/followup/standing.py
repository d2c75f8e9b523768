"""What a site's tallies say of it. These are expressions over the columns of the `sites` table."""

import polars as pl

from proxywatch.followup.recent import HOUR

WIDE_USE_CLIENTS = 5
# Clients are tallied as bits, so a site's row says how many they were (up to a few dozen) but not who.
CLIENT_BITS = 61


def outside_clients() -> pl.Expr:
    return pl.col("outside_clients").bitwise_count_ones()


def in_wide_use(history_start: int) -> pl.Expr:
    """Used by many outside windows, from before any evidence against it or from as far back as the logs go."""
    early = pl.col("early_clients").bitwise_count_ones() >= WIDE_USE_CLIENTS
    always_there = (pl.col("first_seen") <= history_start + HOUR).fill_null(False)
    return early | (always_there & (outside_clients() >= WIDE_USE_CLIENTS))


def is_well_known() -> pl.Expr:
    """Seen so often that a few clients' habits can't have skewed its tallies."""
    return pl.col("requests") >= 2000


def is_background(inferred: bool = False) -> pl.Expr:
    """Hardly ever opened by a person: adverts, trackers, content networks and what programs poll.

    A real page leads nearly all the requests that name it as their referer, so for those the bar is higher.
    """
    bar = 0.4 if inferred else 0.12
    return (pl.col("requests") >= 20) & (pl.col("opened") < bar * pl.col("requests"))
