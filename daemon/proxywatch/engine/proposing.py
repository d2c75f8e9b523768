"""Takes the recent past through windows and evidence to proposals, and stores each."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from proxywatch.base.frames import stacked, where
from proxywatch.base.times import MINUTE
from proxywatch.engine.criteria import Criteria
from proxywatch.names.world import SEARCH_ENGINES
from proxywatch.proposals.evidence import gather_evidence
from proxywatch.proposals.guards import (
    LAPSE,
)
from proxywatch.proposals.ranking import make_proposals
from proxywatch.proposals.triggers import TRIGGER, find_triggers, suspicious
from proxywatch.proposals.windows import inside_windows
from proxywatch.store import catalog, windows
from proxywatch.store.frames import insert
from proxywatch.store.proposals import replace_proposals
from proxywatch.store.state import State
from proxywatch.visits.pages import RETRY_SPAN, is_refused_page, with_hindsight
from proxywatch.visits.recent import Recent, Segment
from proxywatch.visits.site_stats import count_sites, in_wide_use, is_seldom_opened


class Settled(NamedTuple):
    evidence: pl.DataFrame
    over_limits: Counter[str]  # by limit


def settle(state: State, criteria: Criteria, recent: Recent, segments: list[Segment]) -> Settled:
    timeline, visits = with_hindsight(recent.around(segments, RETRY_SPAN, criteria.before + MINUTE))
    wide = in_wide_use(state.note("history_start"))

    suspects = suspicious(visits, catalog.flagged_sites(state))
    found, windows_over_limit = find_triggers(
        suspects, catalog.read_sites(state, suspects["site"]).with_columns_seq(wide=wide)
    )
    judged = where(visits, visits["is_judged"]).with_row_index("row")
    starts = judged["start"].to_numpy()
    earlier = windows.read_triggers(state, int(starts.min()) - criteria.after, int(starts.max()) + criteria.before)
    triggers = stacked([earlier, found[TRIGGER.names()]])
    peers = catalog.read_peers(state, triggers["client"])
    inside = inside_windows(judged, triggers, peers, criteria.before, criteria.after)

    catalog.add_site_stats(state, count_sites(judged, inside["row"], is_refused_page()))
    catalog.touch_clients(state, where(judged, judged["client"].ne_missing(judged["client"].shift(-1))))
    ordinary = where(catalog.read_sites(state, inside["site"]), wide | is_seldom_opened())["site"]
    search_sites = catalog.sites_named(state, SEARCH_ENGINES)
    evidence, evidence_over_limit = gather_evidence(
        inside, ordinary.append(search_sites), timeline, visits, search_sites
    )
    insert(state, "triggers", where(found[TRIGGER.names()], found["is_judged"]))
    insert(state, "evidence", evidence.with_columns_seq(provisional=False))
    return Settled(evidence, Counter(windows=windows_over_limit, window_sites=evidence_over_limit))


def propose(state: State, criteria: Criteria, recent: Recent) -> None:
    if (now := recent.now()) is None:
        return
    windows.replace_provisional(state)
    # The unsettled segments are settled on trial, by the same code that will do it for good.
    with state.scratch():
        provisional = settle(state, criteria, recent, recent.unsettled()).evidence
        evidence = windows.read_evidence(state, now - LAPSE)
        sites = catalog.read_sites(state, evidence["site"])
        open_windows = windows.count_open_windows(state, now - criteria.after, now + criteria.after)
    windows.replace_provisional(state, provisional)

    history_start = state.note("history_start")
    judged_by = criteria.lists, criteria.model, criteria.rejected, criteria.config.thresholds.proposal
    proposals = make_proposals(evidence, sites, *judged_by, history_start)
    replace_proposals(state, proposals)
    state.set_note("open_windows", open_windows)
    state.set_note("log_time", now)
    state.set_note("allowlist_digest", criteria.lists.allowlist_digest)
