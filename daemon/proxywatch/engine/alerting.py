"""Takes visits through the causes of alerts and the rules that hold them back, and stores the outcome."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import polars as pl

from proxywatch.alerts.alert import Alert
from proxywatch.alerts.causes import as_alerts, with_severity
from proxywatch.alerts.holds import apply_holds, with_site_facts
from proxywatch.base.times import FOREVER
from proxywatch.engine.criteria import Criteria
from proxywatch.store import catalog
from proxywatch.store.alerts import StoredAlerts
from proxywatch.store.held import count_held
from proxywatch.store.state import State
from proxywatch.visits.recent import Recent, Records


class Raised(NamedTuple):
    alerts: list[Alert]
    opening_rows: list[int]  # the visits whose alerts open a window
    held: Counter[str]  # by rule


def raise_alerts(state: State, criteria: Criteria, hits: pl.DataFrame, recent: Recent, records: Records) -> Raised:
    """`records` are all the visits, as they are about to join the recent past."""
    expired_before = state.note("expired_before", -FOREVER)
    sites = catalog.read_sites(state, hits["site_id"])
    hits = with_site_facts(with_severity(hits), sites, criteria.rejected, state.note("history_start"), expired_before)
    stored = StoredAlerts(state)
    alerting, held = apply_holds(hits, stored, recent, records, criteria.after)
    for site, start, listed, inferred in alerting["site_id", "start", "listed", "inferred"].rows():
        if not listed and not inferred:
            # A misdated line must not make its site seem to have been flagged long ago.
            catalog.flag_site(state, site, max(start, expired_before))
    alerts = as_alerts(alerting, criteria.model, partial(catalog.scores_of, state))
    stored.add(alerts)
    count_held(state, held)
    return Raised(alerts, alerting["row"].filter(~alerting["daily"]).to_list(), Counter(held["rule"].to_list()))
