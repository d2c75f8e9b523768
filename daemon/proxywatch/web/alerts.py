"""Alerts, filtered and in groups."""

from itertools import islice

from flask import Blueprint, request

from proxywatch.lists.kinds import KINDS
from proxywatch.names.addresses import canonical_range
from proxywatch.names.coverage import with_parents
from proxywatch.review.alerts import AlertFilter, by_category, period_of
from proxywatch.store.alerts import latest_alerts
from proxywatch.store.decisions import allowed_targets, read_decisions
from proxywatch.store.state import reading
from proxywatch.web.context import config, span
from proxywatch.web.people import render_page, require_admin

_MOST_ALERTS = 3000

pages = Blueprint("alerts", __name__)


@pages.get("/alerts")
def alerts() -> str:
    wanted, with_info = _filter(), bool(request.args.get("refused"))
    with reading(config().state_dir) as state:
        period = state and period_of(state, span())
        latest = (
            latest_alerts(state, 0, period.since, with_info, wanted.urgent, wanted.word) if state and period else ()
        )
        found = list(islice(filter(wanted, latest), _MOST_ALERTS + 1))
    allowed = set(allowed_targets(read_decisions(config().state_dir)))
    return render_page(
        "alerts.html",
        "Alerts",
        period=period,
        groups=by_category(reversed(found[:_MOST_ALERTS])),
        count=min(len(found), _MOST_ALERTS),
        is_cut=len(found) > _MOST_ALERTS,
        is_filtered=wanted != AlertFilter(),
        is_allowed=lambda name: not allowed.isdisjoint(with_parents(name)),
        kinds=KINDS,
        sources=sorted({source.name for source in config().sources}),
    )


def _filter() -> AlertFilter:
    categories, kinds, sources, who = (
        tuple(filter(None, [request.args.get(name, "").strip()])) for name in ("category", "kind", "source", "who")
    )
    if who:
        require_admin()  # what a filter leaves would tell a reviewer where that person went
    clients, users = (who, ()) if who and canonical_range(who[0]) else ((), who)
    return AlertFilter(
        categories, kinds, sources, clients, users, bool(request.args.get("urgent")), request.args.get("group")
    )
