"""Takes visits through the causes of alerts and the rules that hold them back, and stores the outcome."""

from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.alerts.alert import Alert
from proxywatch.alerts.behaviour.calls import LOOK_BACK
from proxywatch.alerts.behaviour.finding import Finding
from proxywatch.alerts.behaviour.watch import Watch
from proxywatch.alerts.causes import as_alerts, as_hits, by_models
from proxywatch.alerts.deduplicator import Deduplicator
from proxywatch.alerts.holds import Chooser, with_site_facts
from proxywatch.base.frames import rows_at, stacked
from proxywatch.base.times import FOREVER
from proxywatch.engine.criteria import Criteria
from proxywatch.store import catalog
from proxywatch.store.alerts import StoredAlerts
from proxywatch.store.held import count_held, read_waiting, replace_waiting
from proxywatch.store.machines import add_finding_evidence, count_calls, destination_of
from proxywatch.store.state import State
from proxywatch.visits.pages import PageOrPart
from proxywatch.visits.recent import Recent, Records

_ASKED_ABOUT = {
    "site": pl.String,
    "machine": pl.String,
    "kind": pl.String,
    "start": pl.Int64,
    "client_id": pl.UInt32,
    "site_id": pl.UInt32,
}


class Raised(NamedTuple):
    alerts: list[Alert]
    flagged_rows: list[int]  # the visits that a model alerted on
    held: Counter[str]  # by rule


def watch_machines(
    state: State, criteria: Criteria, watch: Watch, visits: pl.DataFrame, recent: Recent
) -> list[Finding]:
    earlier = recent.last(LOOK_BACK, "client", "start", "familiar")
    if not (summaries := watch.findings(visits, earlier, criteria.model.machines)):
        return []
    own = rows_at(visits, np.array([one.row for one in summaries])).with_columns_seq(pl.col("time").to_physical())
    look_up = partial(destination_of, state)
    findings = [Finding(*pair, look_up) for pair in zip(summaries, own.iter_rows(named=True), strict=True)]
    count_calls(state, findings)
    return findings


def raise_alerts(
    state: State, criteria: Criteria, visits: pl.DataFrame, findings: list[Finding], recent: Recent, records: Records
) -> Raised:
    """`visits` are those that a cause holds for, and `records` all of them, about to join the recent past."""
    waiting = read_waiting(state)
    if visits.is_empty() and not waiting and not findings:
        return Raised([], [], Counter())
    hits, expired_before = as_hits(visits), state.note("expired_before", -FOREVER)
    earlier = pl.DataFrame({name: [getattr(one.hit, name) for one in waiting] for name in _ASKED_ABOUT}, _ASKED_ABOUT)
    asked_about = stacked([earlier, hits[earlier.columns]])
    sites = catalog.read_sites(state, asked_about["site_id"])
    hits = with_site_facts(hits, sites, criteria.rejected, state.note("history_start"), expired_before)

    stored, embedding = StoredAlerts(state), dict(sites["site", "embedding_clients"].rows())
    deduplicator = Deduplicator(stored, asked_about, criteria.after)
    chooser = Chooser(deduplicator, PageOrPart(recent, records, asked_about, embedding))
    replace_waiting(state, waiting, chooser.take(waiting, hits, findings))
    catalog.set_embedding(state, embedding.items() - set(sites["site", "embedding_clients"].rows()))
    count_held(state, chooser.held, deduplicator.unreported)

    flagged = by_models(chooser.chosen)
    for hit in flagged:
        if not hit.inferred:
            # A misdated line must not make its site seem to have been flagged long ago.
            catalog.flag_site(state, hit.site_id, max(hit.start, expired_before))
    alerts = as_alerts(chooser.chosen, hits, criteria.model, cache(partial(catalog.scores_of, state)))
    stored.add(chooser.chosen, alerts)
    add_finding_evidence(state, [one for one in chooser.chosen if isinstance(one, Finding)])
    by_rule: Counter[str] = Counter()
    for (_, _, _, rule, _, _), times in chooser.held.items():
        by_rule[rule] += times
    return Raised(alerts, [hit.row for hit in flagged], by_rule)
