"""The first page: what is urgent, what waits, and whether all is well."""

from flask import Blueprint

from proxywatch.base.times import DAY
from proxywatch.review.alerts import by_site
from proxywatch.review.chart import chart_alerts
from proxywatch.review.digest import make_digest
from proxywatch.store.state import reading
from proxywatch.web.context import config, span
from proxywatch.web.people import render_page

_LEAST_CHARTED = 7 * DAY

pages = Blueprint("today", __name__)


@pages.get("/")
def today() -> str:
    digest, chart = make_digest(config(), span()), None
    with reading(config().state_dir) as state:
        if state and digest.period:
            until = digest.period.until
            chart = chart_alerts(state, until - max(span(), _LEAST_CHARTED), until, config().zone)
    urgent = sorted(by_site(digest.urgent), key=lambda group: -group.alerts[-1].time)
    return render_page("today.html", "Today", digest=digest, urgent=urgent, chart=chart)
