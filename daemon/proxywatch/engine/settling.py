"""Judges segments of the recent past with hindsight, and stores the windows and evidence that they hold."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from proxywatch.columns import stacked, where
from proxywatch.engine.rules import Rules
from proxywatch.followup.evidence import SEARCH_ENGINES, gather_evidence
from proxywatch.followup.recent import Recent, Segment
from proxywatch.followup.standing import in_wide_use, is_background
from proxywatch.followup.tallies import tally_clients, tally_sites
from proxywatch.followup.timeline import RETRY_SPAN, with_hindsight
from proxywatch.followup.triggers import TRIGGER, find_triggers, suspicious
from proxywatch.followup.windows import inside_windows
from proxywatch.store import catalog, windows
from proxywatch.store.frames import insert
from proxywatch.store.state import State
from proxywatch.times import MINUTE


class Settled(NamedTuple):
    evidence: pl.DataFrame
    over_limits: Counter[str]  # by limit


def settle(state: State, rules: Rules, recent: Recent, segments: list[Segment]) -> Settled:
    timeline, visits = with_hindsight(recent.around(segments, RETRY_SPAN, rules.before + MINUTE))
    wide = in_wide_use(state.note("history_start"))

    suspects = suspicious(visits, catalog.flagged_sites(state))
    found, windows_over_limit = find_triggers(
        suspects, catalog.read_sites(state, suspects["site"]).with_columns_seq(wide=wide)
    )
    focus = where(visits, visits["focus"]).with_row_index("row")
    starts = focus["start"].to_numpy()
    earlier = windows.read_triggers(state, int(starts.min()) - rules.after, int(starts.max()) + rules.before, TRIGGER)
    triggers = stacked([earlier, found[TRIGGER.names()]])
    peers = catalog.read_peers(state, triggers["client"])
    inside = inside_windows(focus, triggers, peers, rules.before, rules.after)

    catalog.add_tallies(state, tally_sites(focus, inside["row"]))
    catalog.touch_clients(state, tally_clients(focus))
    ordinary = where(catalog.read_sites(state, inside["site"]), wide | is_background())["site"]
    search_sites = catalog.sites_named(state, SEARCH_ENGINES)
    evidence, evidence_over_limit = gather_evidence(
        inside, ordinary.append(search_sites), timeline, visits, search_sites
    )
    insert(state, "triggers", where(found[TRIGGER.names()], found["focus"]))
    insert(state, "evidence", evidence.with_columns_seq(provisional=False))
    return Settled(evidence, Counter(windows=windows_over_limit, window_sites=evidence_over_limit))
