"""What keeps a site from being proposed, however strong its evidence. Ranking applies these; `explain` words them."""

import re

import polars as pl

from proxywatch.addresses import ADDRESS
from proxywatch.followup.evidence import SEARCH_ENGINES
from proxywatch.followup.standing import in_wide_use, is_background, may_be_in_wide_use
from proxywatch.times import DAY

# Evidence counts for this long.
LAPSE = 30 * DAY

# By its words, in which {site} stands for the name. One that is null doesn't hold.
Guards = dict[str, pl.Expr]

_SEARCH_ENGINE = "|".join(re.escape(glob).replace(r"\*", ".*") for glob in SEARCH_ENGINES)


def name_is_blatant() -> pl.Expr:
    return (pl.col("bpn") >= 0.99).fill_null(False)


def guards_on_tallies(history_start: int) -> Guards:
    """Over the columns of the `sites` table, so a site that they stop need not be ranked."""
    return {
        "a bare address may serve many sites": pl.col("name").str.contains(ADDRESS),
        "{site} is a search engine": pl.col("name").str.contains(f"^(?:{_SEARCH_ENGINE})$"),
        "{site} is in wide use here": in_wide_use(history_start),
        "{site} is part of other pages, and seldom opened itself": is_background(),
        "the proxy refuses most requests for {site} already": pl.col("refused") * 2 >= pl.col("requests"),
    }


def guards_on_evidence(history_start: int) -> Guards:
    """Over those columns, with `last_visit`, `bpn`, `mirrors_trigger` and `lookalike` from the ranking."""
    name_gives_it_away = pl.col("mirrors_trigger") | pl.col("lookalike").is_not_null() | name_is_blatant()
    return {
        "the proxy has refused {site} already": pl.col("refused_at") > pl.col("last_visit"),
        "{site} may be in wide use here: many clients use it, and it was there in the logs' first hour": (
            may_be_in_wide_use(history_start) & ~name_gives_it_away
        ),
    }


def objection(guards: Guards) -> pl.Expr:
    """The words of the first guard that holds, or null."""
    return pl.coalesce(pl.when(holds).then(pl.lit(words)) for words, holds in guards.items())


def unguarded(sites: pl.DataFrame, guards: Guards) -> pl.DataFrame:
    return sites.filter(objection(guards).is_null())
