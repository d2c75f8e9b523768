"""Takes the recent past through windows and evidence to proposals, and stores each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.base.frames import stacked, where, with_numbers
from proxywatch.base.times import MINUTE
from proxywatch.engine.criteria import Criteria
from proxywatch.names.world import HELP, HELP_ROLES
from proxywatch.proposals.evidence import gather_evidence
from proxywatch.proposals.guards import LAPSE
from proxywatch.proposals.ranking import Ranker
from proxywatch.proposals.triggers import TRIGGER, find_suspects, find_triggers, may_be_suspects
from proxywatch.proposals.windows import inside_windows
from proxywatch.store import catalog, windows
from proxywatch.store.alerts import drop_hits_on, names_in_hits
from proxywatch.store.proposals import replace_proposals
from proxywatch.store.state import State
from proxywatch.visits.pages import RETRY_SPAN, is_refused_page, with_hindsight
from proxywatch.visits.people import with_people
from proxywatch.visits.recent import Recent, Segment
from proxywatch.visits.site_stats import count_sites, count_use, is_ordinary, with_use
from proxywatch.visits.visit import roles_of


class Settled(NamedTuple):
    evidence: pl.DataFrame
    over_limits: Counter[str]  # by limit


def settle(state: State, criteria: Criteria, recent: Recent, segments: list[Segment]) -> Settled:
    """Stores what they add to the sites' statistics and the triggers, and leaves the evidence to the caller."""
    timeline, visits = with_hindsight(recent.around(segments, RETRY_SPAN, criteria.before + MINUTE))
    last_visits = where(visits, visits["client"].ne_missing(visits["client"].shift(-1)))
    visits = with_people(visits, catalog.read_people(state, last_visits["client"]))
    judged = with_numbers(where(visits, visits["is_judged"]), "row")
    history_start = state.note("history_start")

    unsettled = count_use(where(visits["site", "person", "surely_opened", "refused"], ~visits["settled"]))
    used = with_use(catalog.read_sites(state, unsettled["site"]), unsettled)
    suspects = find_suspects(may_be_suspects(used, history_start), criteria.lists, criteria.model, criteria.verdicts)
    found, windows_over_limit = find_triggers(visits, used, suspects)
    starts = judged["start"].to_numpy()
    earlier = windows.read_triggers(state, int(starts.min()) - criteria.after, int(starts.max()) + criteria.before)
    triggers = stacked([earlier, found[TRIGGER.names()]])
    peers = catalog.read_peers(state, triggers["client"])
    inside = inside_windows(judged, triggers, peers, criteria.before, criteria.after)

    catalog.add_site_stats(state, count_sites(judged, inside["row"], is_refused_page()))
    catalog.touch_clients(state, last_visits)
    ordinary = where(catalog.read_sites(state, inside["site"]), is_ordinary(history_start))["site"]
    evidence, evidence_over_limit = gather_evidence(inside, ordinary, timeline, visits)
    windows.add_triggers(state, where(found[TRIGGER.names()], found["is_judged"]))
    return Settled(evidence, Counter(windows=windows_over_limit, window_sites=evidence_over_limit))


def propose(state: State, criteria: Criteria, recent: Recent) -> None:
    if (now := recent.now()) is None:
        return
    ranker = Ranker(criteria.lists, criteria.model, criteria.help_sites, criteria.rejected, state.note("history_start"))
    windows.drop_provisional(state)
    # The unsettled segments are settled on trial, by the same code that will do it for good.
    with state.scratch():
        provisional = settle(state, criteria, recent, recent.unsettled()).evidence
        windows.add_evidence(state, where(provisional, provisional["candidate"]))
        leads = windows.read_leads(state, now - LAPSE)
        sites = ranker.candidates(catalog.read_sites(state, leads["site"]), leads)
        evidence = windows.read_evidence(state, now - LAPSE, sites["site"], leads["site"])
        open_windows = windows.count_open_windows(state, now - criteria.after, now + criteria.after)
    windows.add_evidence(state, provisional, provisional=True)

    replace_proposals(state, ranker.propose(evidence, sites, criteria.config.thresholds.proposal))
    state.set_note("open_windows", open_windows)
    state.set_note("log_time", now)
    state.set_note("allowlist_digest", criteria.lists.allowlist_digest)


def drop_help_visits(state: State, criteria: Criteria, recent: Recent) -> bool:
    """For those stored before the site was known as one. Returns whether the stored recent past has changed."""

    def help_among(names: list[str], roles: Sequence[int] = HELP_ROLES) -> list[str]:
        hosts = pl.Series(names, dtype=pl.String)
        hosts = hosts.filter(
            criteria.help_sites.may_be_among(hosts)
            | pl.Series([name in criteria.help_sites for name in names], dtype=pl.Boolean)
        )
        return hosts.filter(
            roles_of(hosts, criteria.lists.match(hosts)["kind"], criteria.help_sites).is_in(roles)
        ).to_list()

    if hosts := help_among(windows.hosts_in_evidence(state)):
        windows.drop_evidence_on(state, hosts)
    if hosts := help_among(names_in_hits(state, criteria.help_sites.is_touched_by), [HELP]):
        drop_hits_on(state, hosts)
    ids = np.unique(np.concatenate([segment.visits["destination"] for segment in recent.segments]))
    by_id = catalog.hosts_of(state, ids.tolist())
    if not (unwanted := set(help_among(list(by_id.values())))):
        return False
    destinations = [one for one, host in by_id.items() if host in unwanted]
    windows.blank_visits(state, lambda visits: np.isin(visits["destination"], destinations))
    return True
