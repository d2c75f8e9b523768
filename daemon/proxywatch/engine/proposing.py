"""Ranks all the evidence, the unsettled past's included, and stores the proposals."""

import polars as pl

from proxywatch.engine.rules import Rules
from proxywatch.engine.settling import settle
from proxywatch.followup.confidence import confidence
from proxywatch.followup.guards import LAPSE, guards_on_evidence, guards_on_tallies, name_is_blatant, unguarded
from proxywatch.followup.proposals import as_proposal, is_telling
from proxywatch.followup.ranking import PAGE_PARTS, sum_up, weigh_visits
from proxywatch.followup.recent import LARGE_DOWNLOAD, Recent
from proxywatch.followup.standing import outside_clients
from proxywatch.followup.targets import target_for
from proxywatch.store import catalog, windows
from proxywatch.store.proposals import replace_proposals
from proxywatch.store.state import State

# Proposals down to this are stored, so that a lower threshold takes effect at once.
_STORED_FROM = 0.2


def propose(state: State, rules: Rules, recent: Recent) -> None:
    if (now := recent.now()) is None:
        return
    windows.replace_provisional(state)
    # The unsettled segments are settled on trial, by the same code that will do it for good.
    with state.scratch():
        provisional = settle(state, rules, recent, recent.unsettled()).evidence
        evidence = windows.read_evidence(state, now - LAPSE, LARGE_DOWNLOAD, PAGE_PARTS)
        sites = catalog.read_sites(state, evidence["site"])
        open_windows = windows.count_open_windows(state, now - rules.after, now + rules.after)
    windows.replace_provisional(state, provisional)

    history_start = state.note("history_start")
    ranked = rank(rules, evidence, unguarded(sites, guards_on_tallies(history_start)))
    likely = ranked.filter(pl.col("confidence") >= min(_STORED_FROM, rules.config.thresholds.proposal))
    worthwhile = _with_targets(rules, unguarded(likely, guards_on_evidence(history_start)))
    telling = [target for target, score in worthwhile.select("name", "bpn").iter_rows() if is_telling(score)]
    reasons = dict(zip(telling, rules.model.name_reasons(_by_name(pl.Series(telling, dtype=pl.String))), strict=True))
    proposals = [
        (site["site"], as_proposal(site, reasons.get(site["name"]))) for site in worthwhile.iter_rows(named=True)
    ]
    replace_proposals(state, proposals)
    state.set_note("open_windows", open_windows)
    state.set_note("log_time", now)
    state.set_note("allowlist_digest", rules.lists.allowlist_digest)


def rank(rules: Rules, evidence: pl.DataFrame, sites: pl.DataFrame) -> pl.DataFrame:
    summed = sum_up(weigh_visits(evidence.join(sites.select("site", "name"), "site")))
    summed = summed.join(sites, "site", maintain_order="left")
    scores = rules.model.score_destinations(_by_name(summed["name"]))
    ranked = summed.hstack(scores).with_columns(rules.lists.lookalikes(summed["name"]))
    # The list that led here knows the category better than a name that says little.
    led_here = rules.lists.match(ranked["lookalike"].fill_null(ranked["trigger"]))["category"]
    by_name = name_is_blatant() & pl.col("lookalike").is_null()
    ranked = ranked.with_columns(
        resembles="category",
        led_here=led_here,
        trigger_resembles=rules.model.score_destinations(_by_name(ranked["trigger"]))["category"],
    )
    return ranked.with_columns(
        confidence=confidence(), category=pl.coalesce(pl.when(by_name).then("resembles"), "led_here", "resembles")
    )


def _with_targets(rules: Rules, sites: pl.DataFrame) -> pl.DataFrame:
    facts = sites.select("name", "hosts", rules.lists.shields(sites["name"]), outside_clients() > 0)
    targets = pl.Series("target", [target_for(*row) for row in facts.iter_rows()], pl.String)
    is_free = rules.lists.match(targets)["listed_as"].is_null() & ~rules.lists.shields(targets.fill_null(""))
    is_rejected = pl.col("target").is_in(rules.rejected) | pl.col("name").is_in(rules.rejected)
    return sites.with_columns(targets).filter(is_free, pl.col("target").is_not_null(), ~is_rejected)


def _by_name(names: pl.Series) -> pl.DataFrame:
    return names.to_frame("host").with_columns(ip=pl.lit(None, pl.String))
