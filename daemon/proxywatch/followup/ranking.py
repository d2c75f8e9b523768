"""Adds up each site's evidence across windows, clients and days."""

import polars as pl

from proxywatch.followup.confidence import VISIT_SIGNALS, log_odds
from proxywatch.followup.timeline import INSTANT
from proxywatch.sites import brand

# A request that this many follow at once was a page, even if nothing else says so.
PAGE_PARTS = 5
_ADDRESSES_SHOWN = 8


def weigh_visits(evidence: pl.DataFrame) -> pl.DataFrame:
    """Takes evidence with its site's `name`."""
    name, trigger = pl.col("name"), pl.col("trigger")
    mirrors = ((brand(name) == brand(trigger)) & (name != trigger) & (pl.col("cause") != "model")).fill_null(False)
    is_page = pl.col("opened") | ((pl.col("parts") >= PAGE_PARTS) & (pl.col("pause") >= INSTANT))
    # Of the pages that follow a search, the first is the likeliest to be what was searched for.
    first_page = pl.when(is_page).then("start").min().over("client", "searched_at")
    is_result = (pl.col("searched_at") >= pl.col("trigger_start")) & (pl.col("start") == first_page)
    described = evidence.with_columns(mirrors_trigger=mirrors, flagged_itself=name == trigger, search_result=is_result)
    return described.with_columns(weight=log_odds(VISIT_SIGNALS))


def sum_up(visits: pl.DataFrame) -> pl.DataFrame:
    """Gives a row for each site, with its most telling visit."""
    best_first = visits.sort("weight", "start", "client", "trigger", descending=[True, False, False, False])
    named = pl.col("host").filter(~pl.col("inferred") & (pl.col("host") != ""))
    return best_first.group_by("site", maintain_order=True).agg(
        pl.col("trigger", "trigger_start", "cause", "start", "mirrors_trigger", "search_result").first(),
        pl.col("inferred").all(),
        pl.col("downloaded").sum(),
        brand=brand(pl.col("name")).first(),
        best_visit=pl.col("weight").first(),
        clients=pl.col("client").n_unique(),
        first_visit=pl.col("start").min(),
        last_visit=pl.col("last").max(),
        hosts=named.unique(maintain_order=True),
        addresses=pl.col("ip").filter(pl.col("ip") != "").unique(maintain_order=True).head(_ADDRESSES_SHOWN),
    )
