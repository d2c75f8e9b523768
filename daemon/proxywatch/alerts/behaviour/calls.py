"""Which requests are calls: those to an unfamiliar destination that no page being browsed explains."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import Numbers, per_value, run_bounds, runs, stable_order
from proxywatch.base.times import MINUTE, SECOND
from proxywatch.lists.lists import Lists
from proxywatch.models.model import shared_starter
from proxywatch.names.world import ADVERT, ESTABLISHED, MAY_HELP, OTHER, PROVIDERS_OWN, PUBLIC_INTEREST, facts_of
from proxywatch.visits.site_stats import CLIENT_BITS

# A site that this many machines use is familiar here. An infection that has spread to a few must not be.
FAMILIAR_MACHINES = 10

# Browsing shows as requests to familiar sites. So many in so long make a request a part of some page, and no call.
# Several counts are tried, since a tunnel is logged long after it started.
AMID_BROWSING = (3, 5), 3 * SECOND
# And so many make it likely to be the next page.
NEAR_BROWSING = (24, 32), 5 * MINUTE
# A site whose very first request came this soon after one was probably linked to, and what beats there is an open page.
BY_A_LINK = (1, 2), 10 * SECOND
LINKED_TO = 1 << CLIENT_BITS  # beside the bits of a site's callers
LOOK_BACK = 1 << 15  # lines of the log
# A reply this large is a piece of a video or of an update.
_BULK = 100_000
# The starter's logit that nine in ten random names reach, and one in thirty real ones.
_GENERATED = -2.7

# It is stored as it is, so a change here is a change of the state's format.
CALL = np.dtype(
    [
        ("start", "<i8"),
        ("site", "<u4"),
        ("destination", "<u4"),
        ("allowed", "?"),
        ("bare", "?"),  # to an address with no name
        ("bulky", "?"),
        ("near_browsing", "?"),
        ("odd", "?"),  # it could not be reached, or its name looks generated
    ]
)
Calls = NDArray[np.void]


def are_familiar(
    sites: pl.Series, listing: pl.DataFrame, roles: pl.Series, lists: Lists, rejected: list[str]
) -> pl.Series:
    """Tells which the world, the lists or the admin has a view of. A list whose name tells nothing gives none."""
    known = facts_of([site or "" for site in sites.to_list()]) & (
        ESTABLISHED | PROVIDERS_OWN | PUBLIC_INTEREST | ADVERT
    )
    has_kind = per_value(listing["category"], lambda one: bool(lists.kind_of(one)), pl.Boolean)
    role, by_admin = roles.to_numpy(), listing["allowlisted"] | sites.is_in(rejected)
    by_world = pl.Series((known > 0) | ((role != OTHER) & (role != MAY_HELP)))
    return (by_world | has_kind.eq_missing(True) | by_admin).ne_missing(False).alias("familiar")


def are_handshakes(visits: pl.DataFrame) -> NDArray[np.bool_]:
    """Squid with SslBump logs one, with nothing served, before the line that tells what came of the connection."""
    return ((visits["outcome"] == "failed") & visits["status"].eq_missing(200)).to_numpy()


class Browsing:
    """Tells from earlier lines alone whether clients were browsing at some rows. Takes visits in log order."""

    def __init__(self, client: Numbers, start: Numbers, familiar: NDArray[np.bool_]) -> None:
        self._client, self._start = client.astype(np.int64), start
        self._familiar = np.sort(self._keys(np.flatnonzero(familiar)))

    def at(self, rows: Numbers, counts: Sequence[int], span: int) -> NDArray[np.bool_]:
        keys, is_browsing = self._keys(rows), np.zeros(len(rows), bool)
        places = self._familiar.searchsorted(keys)
        for count in counts:
            asked = np.flatnonzero(places >= count)
            earlier = self._familiar[places[asked] - count]
            gaps = self._start[rows[asked]] - self._start[earlier & 0xFFFF_FFFF]
            is_browsing[asked] |= (keys[asked] - earlier <= LOOK_BACK) & (abs(gaps) <= span)
        return is_browsing

    def _keys(self, rows: Numbers) -> Numbers:
        return self._client[rows] << 32 | rows


def count_machines(sites: Numbers, bits: Numbers, known: Numbers) -> Numbers:
    """Gives how many machines had used each request's site by then. `known` has their bits from before all of these."""
    order = stable_order(sites)
    is_new = np.zeros(len(sites), bool)
    is_new[np.unique(sites.astype(np.int64) << 6 | np.bitwise_count(bits - 1), return_index=True)[1]] = True
    so_far = np.append(0, np.cumsum((is_new & (known & bits == 0))[order]))
    firsts, _ = run_bounds(runs(sites[order]))
    counts = np.empty(len(sites), np.int64)
    counts[order] = so_far[1:] - so_far[firsts]
    return np.asarray(counts + np.bitwise_count(known))


_OF_A_VISIT = [
    pl.col("start", "destination", "allowed"),
    pl.col("own_site_id").alias("site"),
    pl.col("host").is_null().alias("bare"),
    (pl.col("downloaded").fill_null(0) >= _BULK).alias("bulky"),
    (pl.col("outcome") == "failed").alias("odd"),
]


def as_calls(visits: pl.DataFrame, near_browsing: NDArray[np.bool_]) -> Calls:
    outputs, logits = shared_starter().name_logits(visits["host"])
    calls = np.empty(len(visits), CALL)
    for column in visits.select_seq(_OF_A_VISIT):
        calls[column.name] = column.to_numpy()
    calls["near_browsing"] = near_browsing
    calls["odd"] |= (logits[:, outputs.index("generated")] > _GENERATED) & ~calls["bare"]
    return calls
