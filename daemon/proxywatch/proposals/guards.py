"""What keeps a site from being proposed, however strong its evidence. Ranking applies these; `explain` words them."""

import re

import polars as pl

from proxywatch.base.times import DAY
from proxywatch.names.addresses import ADDRESS
from proxywatch.names.help import HelpSites
from proxywatch.names.sites import FRONT_DOOR, is_public_suffix
from proxywatch.names.world import OTHER, host_role, reputations
from proxywatch.proposals.resemblance import name_is_blatant
from proxywatch.visits.site_stats import in_wide_use, is_mostly_refused, is_seldom_opened, may_be_in_wide_use

# Evidence counts for this long.
LAPSE = 30 * DAY
_EVENTS_AGAINST_ESTABLISHED = 3

# By its words, in which {site} stands for the name. One that is null doesn't hold.
Guards = dict[str, pl.Expr]

# Over what `with_reputation` gives.
GUARDS_ON_NAME: Guards = {
    "a bare address may serve many sites": pl.col("name").str.contains(ADDRESS),
    "many owners share {site}": pl.col("shared"),
    "{site} seems to be or hold a help or health site": pl.col("help"),
    "{site} belongs to government, education or health": pl.col("public_interest"),
    "{site} is a search engine or a link shortener": host_role(pl.col("name")) != OTHER,
    "{site} serves adverts or tracks visitors, which is for a list of adverts": pl.col("advert"),
}


def with_reputation(sites: pl.DataFrame, help_sites: HelpSites) -> pl.DataFrame:
    """Adds the REPUTATION of each `name`, and `help`."""
    names = sites["name"].to_list()
    is_help = pl.Series("help", [help_sites.is_touched_by(name) for name in names], pl.Boolean)
    return sites.hstack([*reputations(names), is_help | help_sites.may_be_among(sites["name"])])


def guards_on_stats(history_start: int) -> Guards:
    """Over the columns of the `sites` table, so a site that they stop need not be ranked."""
    return {
        "{site} is in wide use here": in_wide_use(history_start),
        "{site} is part of other pages, and seldom opened itself": is_seldom_opened(),
        "the proxy refuses most requests for {site} already": is_mostly_refused(),
    }


def guards_on_evidence(history_start: int) -> Guards:
    """Over those columns and the reputation, with what the ranking found."""
    name_gives_it_away = pl.col("relation").is_not_null() | pl.col("mirrors").is_not_null() | name_is_blatant()
    return {
        "the proxy has refused {site} already": pl.col("refused_at") > pl.col("last_visit"),
        "{site} may be in wide use here: many clients use it, and it was there in the logs' first hour": (
            may_be_in_wide_use(history_start) & ~name_gives_it_away
        ),
        f"{{site}} is established in the world, so it takes {_EVENTS_AGAINST_ESTABLISHED} independent events": (
            pl.col("established") & (pl.col("events") < _EVENTS_AGAINST_ESTABLISHED)
        ),
    }


def objection(guards: Guards) -> pl.Expr:
    """The words of the first guard that holds, or null."""
    return pl.coalesce(pl.when(holds).then(pl.lit(words)) for words, holds in guards.items())


def unguarded(sites: pl.DataFrame, guards: Guards) -> pl.DataFrame:
    return sites.filter(objection(guards).is_null())


def target_for(site: str, hosts: list[str], shielded: bool, may_be_shared: bool) -> str | None:
    """`hosts` are those seen in windows, the most telling first.

    A `shielded` site has an allowlisted host. One that `may_be_shared` is used outside windows, or is a tenant.
    """
    inner = [host for host in hosts if host != site and not re.fullmatch(FRONT_DOOR, host.removesuffix(site))]
    only_inner_hosts = bool(hosts) and inner == hosts
    if shielded or (may_be_shared and only_inner_hosts):
        return next((host for host in inner if not is_public_suffix(host)), None)
    return site
