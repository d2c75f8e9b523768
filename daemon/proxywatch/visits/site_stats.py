"""How each site is used here, summed over the settled segments, and what that says of it."""

from functools import cached_property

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


class _BySite:
    """Sums up some JUDGED visits for each of their sites. Most sums are over few of the visits."""

    def __init__(self, visits: pl.DataFrame) -> None:
        self.ids, self.places = numbered(visits["site"].to_numpy())
        self._people = visits["person"].to_numpy()

    def count(self, wanted: pl.Series | NDArray[np.bool_]) -> Numbers:
        return np.bincount(self.places[np.flatnonzero(wanted)], minlength=len(self.ids))

    def reduce(self, combine: np.ufunc, values: Numbers, initial: int, rows: Numbers | slice = slice(None)) -> Numbers:
        combine.at(combined := np.full(len(self.ids), initial), self.places[rows], values[rows])
        return combined

    def people(self, wanted: NDArray[np.bool_] | bool = True) -> Numbers:
        """Gives a bit for each."""
        seen = np.zeros(len(self.ids) * 64, bool)
        seen[self._bits if wanted is True else self._bits[wanted]] = True
        return np.packbits(seen, bitorder="little").view("<i8")

    @cached_property
    def _bits(self) -> Numbers:
        bits = self._people - self._people // CLIENT_BITS * CLIENT_BITS  # `%` is far slower
        return np.asarray(self.places * 64 + bits)


def _use(visits: pl.DataFrame, by_site: _BySite) -> dict[str, Numbers]:
    return {
        "site": by_site.ids,
        "requests": np.bincount(by_site.places),
        "opened": by_site.count(visits["surely_opened"]),
        "refused": by_site.count(visits["refused"]),
    }


def count_use(visits: pl.DataFrame) -> pl.DataFrame:
    """Gives what `with_use` takes, for JUDGED visits whose windows are not known yet."""
    return pl.DataFrame(_use(visits, by_site := _BySite(visits)) | {"outside_clients": by_site.people()})


def count_sites(visits: pl.DataFrame, rows_inside: pl.Series, page_refused: pl.Expr) -> pl.DataFrame:
    """Gives what some JUDGED visits add to SITE_STATS, with when each site was `last_seen` and first `suspected_at`."""
    by_site, start, inside = _BySite(visits), visits["start"].to_numpy(), np.zeros(len(visits), bool)
    inside[rows_inside.to_numpy()] = True
    suspected_at = by_site.reduce(np.minimum, start, FOREVER, rows_inside.to_numpy())
    refusals = np.flatnonzero(visits.select_seq(page_refused).to_series())
    more = {
        "inside": by_site.count(inside),
        "first_seen": by_site.reduce(np.minimum, start, FOREVER),
        "last_seen": by_site.reduce(np.maximum, start, -FOREVER),
        "refused_at": by_site.reduce(np.maximum, start, 0, refusals),
        "suspected_at": suspected_at,
        "outside_clients": by_site.people(~inside),
        "inside_clients": by_site.people(inside & visits["opened"].to_numpy()),
        "early_clients": by_site.people(~inside & (start < suspected_at.take(by_site.places))),
    }
    return pl.DataFrame(_use(visits, by_site) | more)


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


def is_mostly_refused() -> pl.Expr:
    """Under SslBump a handshake comes before each refusal, which makes just half."""
    return pl.col("refused") * 2 >= pl.col("requests")


def is_ordinary(history_start: int) -> pl.Expr:
    """No evidence on such a site is worth keeping for a proposal."""
    return in_wide_use(history_start) | is_seldom_opened()


def is_seldom_opened() -> pl.Expr:
    """Seldom opened by a person: adverts, trackers, content networks and what programs poll.

    In a real TMG log, 88% of YouTube's requests counted as opened, and 25% of DoubleClick's.
    """
    return (outside_clients() >= WIDE_USE_CLIENTS) & (pl.col("opened") * 3 < pl.col("requests"))


def stats_of(sites: pl.Series, stats: pl.DataFrame) -> pl.DataFrame:
    """Gives a row of `stats` for each site. They must have every one, in the order of their ids."""
    return rows_at(stats, stats["site"].to_numpy().searchsorted(sites.to_numpy()))


def with_use(stats: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """Adds what `count_use` gave to the statistics of those sites, ahead of the store."""
    more = stats_of(stats["site"], counts)
    return stats.with_columns_seq(
        *(pl.col(name) + more[name] for name in ("requests", "opened", "refused")),
        pl.col("outside_clients") | more["outside_clients"],
    )
