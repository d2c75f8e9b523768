"""The day at a glance, for `digest`, the daily message and the console's first page."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from proxywatch.alerts.alert import Alert
from proxywatch.base.times import rfc3339
from proxywatch.config.schema import Config
from proxywatch.review.alerts import Period, by_category, period_of
from proxywatch.review.machines import MachineToCheck, machines_to_check
from proxywatch.review.proposals import Mirrors, by_priority, pending_proposals
from proxywatch.review.status import problems_in, read_status
from proxywatch.store.alerts import latest_alerts
from proxywatch.store.decisions import read_history
from proxywatch.store.state import reading

TOP_PROPOSALS = 5


class CategoryCount(NamedTuple):
    category: str
    alerts: int
    sites: int
    clients: int


@dataclass
class Digest:
    status: dict[str, Any]
    period: Period | None = None  # None until a log has been read
    urgent: list[Alert] = field(default_factory=list)
    machines: list[MachineToCheck] = field(default_factory=list)
    categories: list[CategoryCount] = field(default_factory=list)  # of what got through
    proposals: list[Mirrors] = field(default_factory=list)  # all that are pending, the most important first

    @property
    def problems(self) -> list[str]:
        return problems_in(self.status)

    def as_json(self) -> dict[str, Any]:
        return {
            "since": self.period and rfc3339(self.period.since),
            "until": self.period and rfc3339(self.period.until),
            "urgent": [json.loads(alert.to_line()) for alert in self.urgent],
            "machines_to_check": [machine.as_json() for machine in self.machines],
            "categories": [count._asdict() for count in self.categories],
            "proposals_pending": sum(map(len, self.proposals)),
            "top_proposals": [one.as_json() for group in self.proposals[:TOP_PROPOSALS] for one in group],
            "problems": self.problems,
        }


def make_digest(config: Config, span: int) -> Digest:
    status = read_status(config)
    with reading(config.state_dir) as state:
        if not state or not (period := period_of(state, span)):
            return Digest(status)
        alerts = list(latest_alerts(state, since=period.since, with_info=False))[::-1]
        return Digest(
            status,
            period,
            [alert for alert in alerts if alert.urgent],
            machines_to_check(state, period.since, read_history(config.state_dir).in_force()),
            [
                CategoryCount(group.title, len(group.alerts), len(group.by_site()), len(group.clients))
                for group in by_category(alerts)
            ],
            by_priority(pending_proposals(state, config)),
        )
