"""A line of evidence for each site in each window."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import declared, distinct_rows, rows_at, rows_or_nulls, stable_order, where
from proxywatch.base.times import HOUR, MINUTE
from proxywatch.names.world import HELP_ROLES, OTHER, SEARCH
from proxywatch.proposals.triggers import TriggerType
from proxywatch.visits.pages import PARTS_LOAD_WITHIN, may_have_been_page
from proxywatch.visits.timeline import Timeline

# Past this the client is a program or a whole network, and what it visits says nothing of any one trigger.
MAX_SITES_PER_CLIENT_HOUR = 2000
_SEARCH_LASTS = 15 * MINUTE


# One site in one window.
EVIDENCE = pl.Schema(
    {
        "client": pl.UInt32(),  # whose window it is
        "trigger_site": pl.UInt32(),
        "trigger_start": pl.Int64(),
        "trigger_type": TriggerType,
        "site": pl.UInt32(),
        "destination": pl.UInt32(),  # of its first visit
        "start": pl.Int64(),  # of its first visit
        "last": pl.Int64(),  # the start of its last
        "requests": pl.UInt32(),
        "downloaded": pl.Int64(),
        "opened": pl.Boolean(),  # any of its visits was
        "inferred": pl.Boolean(),  # all of them were
        "pause": pl.Int64(),  # before its first visit
        "parts": pl.Int64(),  # the requests that followed that at once
        "shared": pl.Boolean(),  # the client is many people
        "searched_at": pl.Int64(),  # when the client last searched, if that was shortly before
        "candidate": pl.Boolean(),  # or else it is kept only for the window's timeline
        "lead": pl.Boolean(),  # it makes its site worth ranking
    }
)

# The sites that are worth ranking.
LEADS = pl.Schema(
    {
        "site": pl.UInt32(),
        "by_finding": pl.Boolean(),  # a machine that is probably infected calls it
    }
)

# The candidates among the evidence, as ranking gets them.
NAMED_EVIDENCE = pl.Schema(
    {
        **{name: EVIDENCE[name] for name in ("site", "trigger_start", "start", "last", "requests", "downloaded")},
        **{name: EVIDENCE[name] for name in ("opened", "inferred", "pause", "parts", "searched_at", "trigger_type")},
        "shared": EVIDENCE["shared"],
        "person": pl.String(),  # the user, or else the address
        "host": pl.String(),  # '' for none; null once its destination has expired
        "ip": pl.String(),  # likewise
        "trigger": pl.String(),  # its site's name
        "trigger_refused": pl.Boolean(),  # the proxy refuses most requests for that
    }
)


def gather_evidence(
    inside: pl.DataFrame, ordinary: pl.Series, timeline: Timeline, visits: pl.DataFrame
) -> tuple[pl.DataFrame, int]:
    """Returns the evidence, and how many lines of it were over the limit. `ordinary` sites can't be proposed."""
    window = "client", "trigger_site", "trigger_start"
    is_candidate = (
        ~pl.col("site").is_in(ordinary.implode()) & pl.col("allowed") & ~pl.col("listed") & (pl.col("role") == OTHER)
    )
    found = (
        where(
            inside.with_columns_seq(candidate=is_candidate),
            (pl.col("candidate") | pl.col("opened")) & ~pl.col("role").is_in(HELP_ROLES),
        )
        .group_by(*window, "site", maintain_order=True)
        .agg(
            pl.col("trigger_type", "destination", "start", "pause", "shared").first(),
            pl.col("opened", "candidate").any(),
            pl.col("inferred").all(),
            pl.col("downloaded").sum(),
            last=pl.col("start").max(),
            requests=pl.len().cast(pl.UInt32),
        )
    )
    hours = distinct_rows(found.select_seq("client", pl.col("start") // HOUR))[1]
    kept = where(found, pl.Series(np.bincount(hours)[hours] <= MAX_SITES_PER_CLIENT_HOUR))
    kept = rows_at(kept, stable_order(kept["start"].to_numpy()))
    clients, starts = kept["client"].to_numpy(), kept["start"].to_numpy()
    searches = where(visits["client", "start"], visits["opened"] & (visits["role"] == SEARCH))
    described = kept.with_columns_seq(
        parts=pl.Series(timeline.count_after(clients, starts, PARTS_LOAD_WITHIN)),
        searched_at=_last_search(searches, Timeline.key(clients, starts)),
    )
    described = described.with_columns_seq(lead=may_have_been_page() | (pl.col("site") == pl.col("trigger_site")))
    return declared(described, EVIDENCE), len(found) - len(kept)


def _last_search(searches: pl.DataFrame, keys: NDArray[np.int64]) -> pl.Series:
    """Gives when the client of each visit last searched, if that was shortly before. `searches` is sorted."""
    searched = Timeline.key(searches["client"].to_numpy(), searches["start"].to_numpy())
    last, earliest = searched.searchsorted(keys) - 1, searched.searchsorted(keys - _SEARCH_LASTS)
    return rows_or_nulls(searches, np.where(last >= earliest, last, -1))["start"]
