"""Makes visits of requests. A visit is a request by a watched client, with the site that it counts for."""

from collections.abc import Mapping

import polars as pl

from proxywatch.base.frames import declared, prefixed, rows_at, where
from proxywatch.lists.groups import Groups, without_clients
from proxywatch.lists.lists import Lists
from proxywatch.logs.request import BATCHED
from proxywatch.names.clients import ClientSet
from proxywatch.names.help import HelpSites
from proxywatch.names.sites import is_front_door
from proxywatch.names.world import HELP, HELP_ROLES, MAY_HELP, host_role, owners_of
from proxywatch.visits.pages import page_hint

VISIT = pl.Schema(
    {
        **BATCHED,
        "row": pl.UInt32(),  # its place among the visits in hand
        "start": pl.Int64(),  # when the request began, in log time
        "machine": pl.String(),  # the client's address, after its network's name if the config gives one
        "allowed": pl.Boolean(),
        "refused": pl.Boolean(),  # by the proxy; a request that failed is neither
        "client_id": pl.UInt32(),  # stands for the machine and the user
        "destination": pl.UInt32(),  # stands for the host, the address and `allowed`
        "inferred": pl.Boolean(),  # it went to a bare address, and counts for its referer's site
        "site_id": pl.UInt32(),  # of the site that it counts for, as `site_names` has it
        "own_site_id": pl.UInt32(),  # whatever the referer
        "familiar": pl.Boolean(),  # the world, a list or the admin has a view of its own destination
        "listed": pl.Boolean(),  # what it counts for is on a blocklist
        "allowlisted": pl.Boolean(),  # its own destination is
        "role": pl.Int8(),  # of its host: a search engine, a link redirector, a help site or another
        "page_hint": pl.Int8(),  # what the line itself says: see pages.py
    }
)

# Names are slow to carry, so only visits that may be reported have them.
NAMED_VISIT = pl.Schema(
    {
        **VISIT,
        "site": pl.String(),  # the one that it counts for
        "listed_as": pl.String(),  # the list's entry
        "category": pl.String(),  # of that entry
        "kind": pl.String(),  # of that category
        "exempt": pl.Boolean(),  # its client's group may use every category that lists it
        "own_site": pl.String(),  # of its own destination, whatever the referer
        "referer_allowlisted": pl.Boolean(),
    }
)

# What a visit takes from its destination, or from its referer where it is inferred.
NAMES = ("site", "listed_as", "category", "kind")

# A bare address stands for its referer's site, unless a list or the proxy has its own view of that address.
_is_known_itself = (pl.col("entry_id") != 0) | pl.col("allowlisted") | pl.col("refused")
_inferred = pl.col("host").is_null() & pl.col("referer_host").is_not_null() & ~_is_known_itself
_same_entry = pl.col("referer_entry_id") == pl.col("entry_id")
_within_site = _inferred | (pl.col("referer_site_id").eq_missing(pl.col("site_id")) & _same_entry)
_FROM_REFERER = [
    _inferred.alias("inferred"),
    pl.col("site_id").alias("own_site_id"),
    pl.when(_inferred).then("referer_site_id").otherwise("site_id").alias("site_id"),
    (pl.when(_inferred).then("referer_entry_id").otherwise("entry_id") != 0).alias("listed"),
    pl.when(_inferred & pl.col("referer_role").is_in(HELP_ROLES)).then("referer_role").otherwise("role").alias("role"),
    page_hint(_within_site).alias("page_hint"),
]


def watched(requests: pl.DataFrame, ignored: ClientSet, networks: Mapping[str, str]) -> pl.DataFrame:
    """Keeps the requests that tell where a watched client was going. A login challenge is followed by the real one."""
    goes_somewhere = pl.col("host").is_not_null() | pl.col("ip").is_not_null()
    machine = pl.col("client")
    if networks:
        machine = pl.concat_str(
            pl.col("source").replace_strict(networks, default=None), machine, separator="/", ignore_nulls=True
        )
    return where(
        without_clients(ignored, requests), (pl.col("outcome") != "challenged") & goes_somewhere
    ).with_columns_seq(
        start=pl.col("time").to_physical() - pl.col("duration_ms").fill_null(0),
        machine=machine,
        allowed=pl.col("outcome") == "allowed",
        refused=pl.col("outcome") == "denied",
    )


def as_visits(requests: pl.DataFrame, own: pl.DataFrame, referer: pl.DataFrame) -> pl.DataFrame:
    """`own` and `referer` have the `site_id` and `role` of each, and its `entry_id` in the blocklists or 0."""
    return declared(requests.hstack([*own, *prefixed("referer", referer)]).with_columns_seq(_FROM_REFERER), VISIT)


def with_names(visits: pl.DataFrame, own: pl.DataFrame, referer: pl.DataFrame) -> pl.DataFrame:
    """`own` and `referer` have the NAMES of each."""
    names = (pl.when("inferred").then(f"referer_{name}").otherwise(name).alias(name) for name in NAMES)
    both = visits.hstack([*own, *prefixed("referer", referer)])
    return declared(both.with_columns_seq(*names, own_site="site", exempt=False), NAMED_VISIT)


def for_groups(visits: pl.DataFrame, groups: Groups, lists: Lists) -> pl.DataFrame:
    """Judges the NAMED_VISITs of a group's members by the categories that it may not use."""
    for categories, rows in groups.by_allowance(visits):
        own = rows_at(visits, rows).select_seq(
            "listed",
            name=pl.when("inferred").then("referer_host").otherwise(pl.coalesce("host", "ip")),
            ip=pl.when(~pl.col("inferred")).then("ip"),
        )
        rest = lists.without(categories).match(own["name"], own["ip"])
        is_listed = rest["listed_as"].is_not_null() & own["listed"]
        still, rest = rows[is_listed.to_numpy()], where(rest, is_listed)
        visits = visits.with_columns_seq(
            visits["exempt"].clone().scatter(rows, own["listed"] & ~is_listed),
            *(visits[name].clone().scatter(still, rest[name]) for name in ("listed_as", "category", "kind")),
        )
    return visits


def is_excused() -> pl.Expr:
    """Over NAMED_VISITs: it is listed, but says nothing of what its client was after."""
    return pl.col("exempt") | (pl.col("kind") == "adverts")


_site, _entry = pl.col("site"), pl.col("listed_as")
_SITE = (
    pl.when(_entry.str.ends_with("." + _site) & ~is_front_door(_entry, _site))
    .then(_entry)
    .otherwise(_site)
    .alias("site")
)
_ROLE = (
    pl.when(pl.col("is_help") & pl.col("kind").ne_missing("threat"))
    .then(HELP)
    .when(pl.col("may_help") & pl.col("kind").is_null())
    .then(MAY_HELP)
    .otherwise(host_role(pl.col("host")))
    .cast(pl.Int8)
    .alias("role")
)


def site_names(names: pl.Series, listed_as: pl.Series) -> pl.Series:
    """Gives the site that each name is counted under.

    A listed host of a larger site is a site of its own, so that neither takes on what is known of the other.
    """
    owners = pl.Series(
        "site", [owner or None for owner in owners_of([name or "" for name in names.to_list()])], pl.String
    )
    return pl.DataFrame([owners, listed_as]).select_seq(_SITE).to_series() if listed_as.count() else owners


def roles_of(names: pl.Series, kinds: pl.Series, help_sites: HelpSites) -> pl.Series:
    """`kinds` are those of the lists that hold them.

    A help site that is listed as a threat may have been broken into, and its visitors need to be found. Any list
    outweighs how a name sounds, since anyone can choose one.
    """
    is_help = pl.Series([bool(name and name in help_sites) for name in names.to_list()], dtype=pl.Boolean)
    facts = {"host": names, "kind": kinds, "is_help": is_help, "may_help": help_sites.may_be_among(names)}
    return pl.DataFrame([column.alias(name) for name, column in facts.items()]).select_seq(_ROLE).to_series()
