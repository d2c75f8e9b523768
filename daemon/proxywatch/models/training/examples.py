"""Sorts the local traffic, lists and decisions into unwanted and ordinary examples."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from proxywatch.lists.lists import Lists
from proxywatch.lists.syntax import read_destinations
from proxywatch.models.training.labelled import label, with_sites
from proxywatch.models.training.traffic import Traffic

REFUSED = "denied"

# A person looked at each of these, and they are just the cases that were hard.
_DECISION_WEIGHT = 3.0
_AFTER_REFUSAL = timedelta(minutes=15)
_MOST_SUSPECT = 0.25
# Of the bits that all clients set in `crowd`. That takes most of a small office, or about 90 clients of a campus.
_EVERYWHERE = 0.75
_LEAST_CROWD = 10


class Verdicts(NamedTuple):
    approved: Mapping[str, str]  # target: category
    rejected: Sequence[str]


class LocalExamples(NamedTuple):
    unwanted: pl.DataFrame  # labelled, with sites, the most telling first
    cleared: pl.DataFrame  # labelled, with sites: what the admin rejected
    ordinary: pl.DataFrame  # first requests in order of time, with `vouched` and `suspect`


def gather_examples(traffic: Traffic, listed: pl.DataFrame, lists: Lists, verdicts: Verdicts) -> LocalExamples:
    """`listed` is a labelled sample of the blocklists, which `lists` holds in full."""
    lists = lists.with_entries(verdicts.approved, verdicts.rejected)
    firsts = traffic.firsts.hstack(lists.match(traffic.firsts["target"]))
    firsts, listed = _unlist_embedded(firsts, listed, list(verdicts.approved))
    # Real denials of bare addresses include Google's, and a site that some may use is not unwanted.
    shut = pl.col("host").is_not_null() & (pl.col("refused").any() & ~pl.col("allowed").any()).over("site")
    firsts = firsts.with_columns(
        category=pl.coalesce("category", pl.when(shut & ~pl.col("allowlisted")).then(pl.lit(REFUSED))),
        vouched=_vouched(),
    )
    met, ordinary = firsts.filter(pl.col("category").is_not_null()), firsts.filter(pl.col("category").is_null())

    approved = _targets(list(verdicts.approved)).with_columns(
        category=pl.Series(verdicts.approved.values(), dtype=pl.String)
    )
    category = pl.col("category")
    unwanted = pl.concat([label(approved, category, _DECISION_WEIGHT), label(met, category), listed])
    unwanted = with_sites(unwanted.filter(pl.coalesce("host", "ip").is_not_null()))
    allowlisted = lists.match(unwanted.select(pl.coalesce("host", "ip")).to_series())["allowlisted"]
    # The network reads sites, and one listed host must not taint a site in ordinary use.
    in_use = pl.col("site").is_in(ordinary.filter("allowed")["site"].implode())
    unwanted = unwanted.filter(~allowlisted & ~in_use)

    cleared = label(_targets(verdicts.rejected), None, _DECISION_WEIGHT).filter(pl.coalesce("host", "ip").is_not_null())
    return LocalExamples(unwanted, with_sites(cleared), _mark_suspects(ordinary, met, traffic.refusals))


def _unlist_embedded(
    firsts: pl.DataFrame, listed: pl.DataFrame, approved: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What nearly every client fetches is part of other pages, and its name says nothing of what people seek out.

    A category made mostly of such sites goes whole, or its few others would be pooled with real unwanted ones.
    """
    category, crowd = pl.col("category"), pl.col("crowd").bitwise_or().bitwise_count_ones()
    everywhere = crowd.over("listed_as", "site") >= (_EVERYWHERE * crowd).clip(lower_bound=_LEAST_CROWD)
    counts = firsts.filter(everywhere).group_by("category").agg(embedded=pl.col("listed_as").n_unique())
    sizes = listed.group_by("category").len().join(counts, "category")
    dropped = category.is_in(sizes.filter(pl.col("embedded") > pl.col("len") / 2)["category"].implode())
    stays = pl.col("listed_as").is_in(approved) | ~(everywhere | dropped)
    return firsts.with_columns(pl.when(stays).then(category)), listed.filter(~dropped)


def _vouched() -> pl.Expr:
    """Whether a first request looks like part of ordinary use: others use its site, or its client went nearby too."""
    shared = (pl.col("least_client").min() != pl.col("greatest_client").max()).over("site").fill_null(False)
    network = pl.col("ip").str.replace(r"[.:][^.:]*$", "")
    return shared | (pl.len().over("client", pl.when(pl.col("host").is_null()).then(network).otherwise("site")) > 1)


def _targets(targets: Sequence[str]) -> pl.DataFrame:
    return read_destinations(pl.Series(targets, dtype=pl.String))


def _mark_suspects(ordinary: pl.DataFrame, met: pl.DataFrame, refusals: pl.DataFrame) -> pl.DataFrame:
    """Logs are unlabelled, not clean: what the blocklist missed is mostly reached just after something it did not."""
    hits = pl.concat([refusals.join(met, "target", "semi"), met.select(refusals.columns)]).sort("time")
    # What many clients run into is part of other pages.
    most_clients = max(3, ordinary["client"].n_unique() // 100)
    hits = hits.filter(pl.col("client").n_unique().over("target") <= most_clients).select("client", "time", hit=True)
    joined = ordinary.join_asof(hits, on="time", by="client", tolerance=_AFTER_REFUSAL, check_sortedness=False)
    suspect = pl.col("hit").is_not_null()
    return joined.with_columns(suspect=suspect & (suspect.mean() <= _MOST_SUSPECT)).drop("hit")
