"""What keeps a site from being proposed, however strong its evidence. Ranking applies these; `explain` words them."""

import re

import polars as pl

from proxywatch.base.times import DAY
from proxywatch.names.addresses import ADDRESS
from proxywatch.names.sites import is_public_suffix
from proxywatch.names.world import SEARCH_ENGINES, is_infrastructure, is_shared
from proxywatch.visits.site_stats import in_wide_use, is_seldom_opened, may_be_in_wide_use

# Evidence counts for this long.
LAPSE = 30 * DAY

# By its words, in which {site} stands for the name. One that is null doesn't hold.
Guards = dict[str, pl.Expr]

_SEARCH_ENGINE = "|".join(re.escape(glob).replace(r"\*", ".*") for glob in SEARCH_ENGINES)


def name_is_blatant() -> pl.Expr:
    return (pl.col("bpn") >= 0.99).fill_null(False)


def guards_on_stats(history_start: int) -> Guards:
    """Over the columns of the `sites` table, so a site that they stop need not be ranked."""
    return {
        "a bare address may serve many sites": pl.col("name").str.contains(ADDRESS),
        "{site} is a search engine": pl.col("name").str.contains(f"^(?:{_SEARCH_ENGINE})$"),
        "{site} is in wide use here": in_wide_use(history_start),
        "{site} is part of other pages, and seldom opened itself": is_seldom_opened(),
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


_FRONT_DOOR = re.compile(r"(?:w{2,3}\d*|m|mobile)\.")


def target_for(site: str, hosts: list[str], shielded: bool, used_outside: bool) -> str | None:
    """`hosts` are those seen in windows, the most telling first. A `shielded` site has an allowlisted host."""
    if is_infrastructure(site):
        return None
    inner = [host for host in hosts if host != site and not _FRONT_DOOR.fullmatch(host.removesuffix(site))]
    only_inner_hosts = bool(hosts) and inner == hosts
    if is_shared(site) or shielded or (used_outside and only_inner_hosts):
        return next((host for host in inner if not is_public_suffix(host)), None)
    return site
