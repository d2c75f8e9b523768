"""A line of evidence for each site in each window."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.columns import fingerprints, rows_at, rows_or_nulls, where
from proxywatch.followup.timeline import Timeline
from proxywatch.times import HOUR, MINUTE

# Past this the client is a program or a whole network, and what it visits says nothing of any one trigger.
MAX_SITES_PER_CLIENT_HOUR = 2000
_SEARCH_LASTS = 15 * MINUTE
SEARCH_ENGINES = (
    "google.*", "bing.com", "duckduckgo.com", "yahoo.*", "yandex.*", "ya.ru", "baidu.com", "naver.com", "seznam.cz",
    "ecosia.org", "qwant.com", "startpage.com", "brave.com", "ask.com",
)  # fmt: skip


def gather_evidence(
    inside: pl.DataFrame, ordinary: pl.Series, timeline: Timeline, visits: pl.DataFrame, search_sites: pl.Series
) -> tuple[pl.DataFrame, int]:
    """Returns the evidence, and how many lines of it were over the limit. `ordinary` sites can't be proposed."""
    window = "client", "trigger_site", "trigger_start"
    is_candidate = ~pl.col("site").is_in(ordinary.implode()) & pl.col("allowed") & ~pl.col("listed")
    found = (
        where(inside.with_columns_seq(candidate=is_candidate), pl.col("candidate") | pl.col("opened"))
        .group_by(*window, "site", maintain_order=True)
        .agg(
            pl.col("cause", "destination", "start", "pause").first(),
            pl.col("opened", "candidate").any(),
            pl.col("inferred").all(),
            pl.col("downloaded").sum(),
            last=pl.col("start").max(),
            requests=pl.len(),
        )
    )
    hours = np.unique(fingerprints(found.select_seq("client", pl.col("start") // HOUR)), return_inverse=True)[1]
    kept = where(found, pl.Series(np.bincount(hours)[hours] <= MAX_SITES_PER_CLIENT_HOUR))
    kept = rows_at(kept, np.argsort(kept["start"].to_numpy(), kind="stable"))
    clients, starts = kept["client"].to_numpy(), kept["start"].to_numpy()
    searches = where(visits["client", "start"], visits["opened"] & visits["site"].is_in(search_sites.implode()))
    described = kept.with_columns_seq(
        parts=pl.Series(timeline.parts_after(clients, starts)),
        searched_at=_last_search(searches, Timeline.key(clients, starts)),
    )
    return described, len(found) - len(kept)


def _last_search(searches: pl.DataFrame, keys: NDArray[np.int64]) -> pl.Series:
    """Gives when the client of each visit last searched, if that was shortly before. `searches` is sorted."""
    searched = Timeline.key(searches["client"].to_numpy(), searches["start"].to_numpy())
    last, earliest = searched.searchsorted(keys) - 1, searched.searchsorted(keys - _SEARCH_LASTS)
    return rows_or_nulls(searches, np.where(last >= earliest, last, -1))["start"]
