"""How each site is used here, summed over the settled segments, and what that says of it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import Numbers, numbered, rows_at
from proxywatch.base.times import FOREVER, HOUR

WIDE_USE_CLIENTS = 5
# People are counted as bits, so a site's row says how many they were (up to a few dozen) but not who.
CLIENT_BITS = 61


SITE_STATS = pl.Schema(
    {
        "site": pl.UInt32(),
        "name": pl.String(),
        "first_seen": pl.Int64(),  # null until a segment that holds it has settled
        "flagged_at": pl.Int64(),  # when a model first alerted on it
        "refused_at": pl.Int64(),  # when the proxy last refused one of its pages, or 0
        "requests": pl.Int64(),
        "opened": pl.Int64(),  # requests that were surely someone opening it
        "refused": pl.Int64(),  # requests
        "inside": pl.Int64(),  # requests in windows
        "outside_clients": pl.Int64(),  # a bit for each person who went there outside windows
        "inside_clients": pl.Int64(),  # for those who opened it inside windows
        "embedding_clients": pl.Int64(),  # for those who fetched it as a part of another page while it was listed
        "early_clients": pl.Int64(),  # for those who went there before it was first seen in a window
        "callers": pl.Int64(),  # a bit for each machine that used it while it was unfamiliar, and LINKED_TO
    }
)


def person_bit(people: pl.Series) -> pl.Series:
    return pl.Series(np.left_shift(1, people.to_numpy() % CLIENT_BITS, dtype=np.int64))


def count_sites(visits: pl.DataFrame, rows_inside: pl.Series, page_refused: pl.Expr) -> pl.DataFrame:
    """Gives what some JUDGED visits add to SITE_STATS, with when each site was `last_seen` and first `suspected_at`."""
    ids, site = numbered(visits["site"].to_numpy())
    start, bit = visits["start"].to_numpy(), person_bit(visits["person"]).to_numpy()
    inside = np.zeros(len(visits), bool)
    inside[rows_inside.to_numpy()] = True

    def each(combine: np.ufunc, values: Numbers, initial: int = 0) -> Numbers:
        combined = np.full(len(ids), initial)
        combine.at(combined, site, values)
        return combined

    def count(flags: pl.Series | NDArray[np.bool_]) -> Numbers:
        return np.bincount(site[np.asarray(flags)], minlength=len(ids))

    suspected_at = each(np.minimum, np.where(inside, start, FOREVER), FOREVER)
    return pl.DataFrame(
        {
            "site": ids,
            "requests": np.bincount(site),
            "opened": count(visits["surely_opened"]),
            "refused": count(visits["refused"]),
            "inside": count(inside),
            "first_seen": each(np.minimum, start, FOREVER),
            "last_seen": each(np.maximum, start, -FOREVER),
            "refused_at": each(np.maximum, start * visits.select_seq(page_refused).to_series().to_numpy()),
            "suspected_at": suspected_at,
            "outside_clients": each(np.bitwise_or, bit * ~inside),
            "inside_clients": each(np.bitwise_or, bit * (inside & visits["opened"].to_numpy())),
            "early_clients": each(np.bitwise_or, bit * (~inside & (start < suspected_at.take(site)))),
        }
    )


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


def is_seldom_opened() -> pl.Expr:
    """Seldom opened by a person: adverts, trackers, content networks and what programs poll.

    In a real TMG log, 88% of YouTube's requests counted as opened, and 25% of DoubleClick's.
    """
    return (outside_clients() >= WIDE_USE_CLIENTS) & (pl.col("opened") * 3 < pl.col("requests"))


def stats_of(sites: pl.Series, stats: pl.DataFrame) -> pl.DataFrame:
    """Gives a row of `stats` for each site. They must have every one, in the order of their ids."""
    return rows_at(stats, stats["site"].to_numpy().searchsorted(sites.to_numpy()))


def with_counts(stats: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """Adds what `count_sites` gave to the use of those sites, ahead of the store."""
    more = stats_of(stats["site"], counts)
    return stats.with_columns_seq(
        *(pl.col(name) + more[name] for name in ("requests", "opened", "refused")),
        pl.col("outside_clients") | more["outside_clients"],
    )
