"""Sums up visits: tallies for every site, and a line of evidence for each site in each window."""

import numpy as np
import polars as pl

from proxywatch.followup.recent import HOUR, MINUTE, PART
from proxywatch.followup.standing import client_bit
from proxywatch.followup.timeline import Timeline

# Past this the client is a program or a whole network, and what it visits says nothing of any one trigger.
MAX_SITES_PER_CLIENT_HOUR = 2000
SEARCH_ENGINES = (
    "google.*", "bing.com", "duckduckgo.com", "yahoo.*", "yandex.*", "ya.ru", "baidu.com", "naver.com", "seznam.cz",
    "ecosia.org", "qwant.com", "startpage.com", "brave.com", "ask.com",
)  # fmt: skip


def tally_sites(visits: pl.DataFrame, inside: pl.DataFrame) -> pl.DataFrame:
    is_inside = np.zeros(len(visits), bool)
    is_inside[inside["row"].to_numpy()] = True
    turned_away = pl.col("refused") & pl.col("opened") & (pl.col("sign") != PART)
    suspected = inside.group_by("site").agg(suspected_at=pl.col("start").min())
    return (
        visits.lazy()
        .with_columns(inside=is_inside)
        .with_columns(
            bit=pl.when("inside").then(0).otherwise(client_bit()), refused_at=pl.when(turned_away).then("start")
        )
        .join(suspected.lazy(), "site", "left")
        .with_columns(early_bit=pl.when(pl.col("start") >= pl.col("suspected_at")).then(0).otherwise("bit"))
        .group_by("site")
        .agg(
            pl.col("refused", "inside").sum(),
            pl.col("refused_at").max(),
            pl.col("suspected_at").first(),
            opened=pl.col("surely_opened").sum(),
            requests=pl.len(),
            first_seen=pl.col("start").min(),
            last_seen=pl.col("start").max(),
            outside_clients=pl.col("bit").bitwise_or(),
            early_clients=pl.col("early_bit").bitwise_or(),
        )
        .sort("site")
        .collect()
    )


def gather_evidence(
    inside: pl.DataFrame, ordinary: pl.Series, timeline: Timeline, visits: pl.DataFrame, search_sites: pl.Series
) -> tuple[pl.DataFrame, int]:
    """Returns the evidence, and how many lines of it were over the limit. `ordinary` sites can't be proposed."""
    window = "client", "trigger_site", "trigger_start"
    is_candidate = ~pl.col("site").is_in(ordinary.implode()) & pl.col("allowed") & ~pl.col("listed")
    found = (
        inside.with_columns(candidate=is_candidate)
        .filter(pl.col("candidate") | pl.col("opened"))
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
    kept = found.filter(pl.len().over("client", pl.col("start") // HOUR) <= MAX_SITES_PER_CLIENT_HOUR)
    is_search = pl.col("opened") & pl.col("site").is_in(search_sites.implode())
    searches = visits.filter(is_search).select("client", searched_at="start")
    parts = timeline.parts_after(kept["client"].to_numpy(), kept["start"].to_numpy())
    described = kept.with_columns(parts=parts).sort("start", maintain_order=True)
    described = described.join_asof(
        searches.sort("searched_at"),
        left_on="start",
        right_on="searched_at",
        by="client",
        tolerance=15 * MINUTE,
        allow_exact_matches=False,
        check_sortedness=False,
        coalesce=False,
    )
    return described, len(found) - len(kept)
