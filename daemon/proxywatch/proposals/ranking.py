"""Adds up each site's evidence across windows, clients and days, and words the proposals."""

from typing import Any

import polars as pl

from proxywatch.base.times import SECOND, in_words
from proxywatch.base.words import in_bytes
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model, by_name
from proxywatch.names.sites import brand
from proxywatch.proposals.confidence import VISIT_SIGNALS, confidence, log_odds
from proxywatch.proposals.guards import guards_on_evidence, guards_on_stats, name_is_blatant, target_for, unguarded
from proxywatch.proposals.proposal import Proposal
from proxywatch.visits.pages import LARGE_DOWNLOAD, was_page
from proxywatch.visits.site_stats import outside_clients

_ADDRESSES_SHOWN = 8


# Proposals down to this are stored, so that a lower threshold takes effect at once.
_STORED_FROM = 0.2


def make_proposals(
    evidence: pl.DataFrame,
    sites: pl.DataFrame,
    lists: Lists,
    model: Model,
    rejected: list[str],
    threshold: float,
    history_start: int,
) -> list[tuple[int, Proposal]]:
    """Takes NAMED_EVIDENCE and its SITE_STATS. Returns each proposal with its site's id."""
    ranked = rank(evidence, unguarded(sites, guards_on_stats(history_start)), lists, model)
    likely = ranked.filter(pl.col("confidence") >= min(_STORED_FROM, threshold))
    worthwhile = _with_targets(unguarded(likely, guards_on_evidence(history_start)), lists, rejected)
    telling = worthwhile.filter(pl.col("bpn") >= _TELLING_NAME)["name"]
    reasons = dict(zip(telling, model.name_reasons(by_name(telling)), strict=True))
    return [(site["site"], _as_proposal(site, reasons.get(site["name"]))) for site in worthwhile.iter_rows(named=True)]


def rank(evidence: pl.DataFrame, sites: pl.DataFrame, lists: Lists, model: Model) -> pl.DataFrame:
    summed = sum_up(weigh_visits(evidence.join(sites.select("site", "name"), "site")))
    summed = summed.join(sites, "site", maintain_order="left")
    scores = model.score_names(summed["name"])
    ranked = summed.hstack(scores).with_columns(lists.lookalikes(summed["name"]))
    # The list that led here knows the category better than a name that says little.
    led_here = lists.match(ranked["lookalike"].fill_null(ranked["trigger"]))["category"]
    name_decides = name_is_blatant() & pl.col("lookalike").is_null()
    ranked = ranked.with_columns(
        resembles="category",
        led_here=led_here,
        trigger_resembles=model.score_names(ranked["trigger"])["category"],
    )
    return ranked.with_columns(
        confidence=confidence(), category=pl.coalesce(pl.when(name_decides).then("resembles"), "led_here", "resembles")
    )


def _with_targets(sites: pl.DataFrame, lists: Lists, rejected: list[str]) -> pl.DataFrame:
    facts = sites.select("name", "hosts", lists.covers_allowlisted(sites["name"]), outside_clients() > 0)
    targets = pl.Series("target", [target_for(*row) for row in facts.iter_rows()], pl.String)
    is_free = lists.match(targets)["listed_as"].is_null() & ~lists.covers_allowlisted(targets.fill_null(""))
    is_rejected = pl.col("target").is_in(rejected) | pl.col("name").is_in(rejected)
    return sites.with_columns(targets).filter(is_free, pl.col("target").is_not_null(), ~is_rejected)


def weigh_visits(evidence: pl.DataFrame) -> pl.DataFrame:
    """Takes evidence with its site's `name`."""
    name, trigger = pl.col("name"), pl.col("trigger")
    mirrors = ((brand(name) == brand(trigger)) & (name != trigger) & (pl.col("trigger_type") != "model")).fill_null(
        False
    )
    # Of the pages that follow a search, the first is the likeliest to be what was searched for.
    first_page = pl.when(was_page()).then("start").min().over("client", "searched_at")
    is_result = (pl.col("searched_at") >= pl.col("trigger_start")) & (pl.col("start") == first_page)
    described = evidence.with_columns(mirrors_trigger=mirrors, flagged_itself=name == trigger, search_result=is_result)
    return described.with_columns(weight=log_odds(VISIT_SIGNALS))


def sum_up(visits: pl.DataFrame) -> pl.DataFrame:
    """Gives a row for each site, with its most telling visit."""
    best_first = visits.sort("weight", "start", "client", "trigger", descending=[True, False, False, False])
    named = pl.col("host").filter(~pl.col("inferred") & (pl.col("host") != ""))
    return best_first.group_by("site", maintain_order=True).agg(
        pl.col("trigger", "trigger_start", "trigger_type", "start", "mirrors_trigger", "search_result").first(),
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


_TRIGGER_WORDS = {"listed": "asked for the listed site", "refused": "was refused", "model": "raised an alert on"}
_TELLING_NAME = 0.9


def _as_proposal(site: dict[str, Any], name_reason: str | None) -> Proposal:
    same = "target", "confidence", "category", "clients", "downloaded", "brand", "trigger", "hosts", "addresses"
    return Proposal(
        **{name: site[name] for name in (*same, "inferred")},
        reasons=list(filter(None, _reasons(site, name_reason))),
        first_seen=site["first_visit"],
        last_seen=site["last_visit"],
        site=site["name"],
        score=site["bpn"] and round(site["bpn"], 6),
    )


def _reasons(site: dict[str, Any], name_reason: str | None) -> list[str | None]:
    delay = (site["start"] - site["trigger_start"]) / SECOND
    timing = f"{in_words(abs(delay))} {'after' if delay >= 0 else 'before'}"
    mirrored = site["trigger"] if site["mirrors_trigger"] else site["lookalike"]
    return [
        "raised an alert itself"
        if site["trigger"] == site["name"]
        else f"visited {timing} its client {_TRIGGER_WORDS[site['trigger_type']]} {site['trigger']}",
        "the first page after a search" if site["search_result"] else None,
        f"looks like a mirror of {mirrored}" if mirrored else None,
        name_reason,
        f"{in_bytes(site['downloaded'])} downloaded" if site["downloaded"] >= LARGE_DOWNLOAD else None,
        f"{site['clients']} clients went there in windows" if site["clients"] > 1 else None,
        "seen only as a referer" if site["inferred"] else None,
    ]
