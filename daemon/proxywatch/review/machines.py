"""The machines to check: those with a finding on their behaviour, and those that ask for what is listed as a threat."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from proxywatch.alerts.alert import BEHAVIOUR, Alert
from proxywatch.base.times import HOUR, rfc3339
from proxywatch.base.words import name_client, some_of
from proxywatch.names.coverage import with_parents
from proxywatch.store.alerts import findings_since
from proxywatch.store.decisions import Decision, allowed_targets
from proxywatch.store.state import State
from proxywatch.store.usage import OTHER_SITES, ThreatRequests, threat_requests

# Fewer refusals than this are a bad advert on one page, and no sign of an infected machine.
LEAST_REFUSALS = 5


class MachineToCheck(NamedTuple):
    address: str
    users: list[str]
    reasons: list[str]
    urgent: bool
    requests: int
    allowed: int  # of those
    sites: list[str]  # the most asked for first
    more_sites: bool  # than those, as in a spray
    by_hour: dict[int, int]  # requests, by when each hour began

    @property
    def who(self) -> str:
        return name_client(self.address, ", ".join(self.users))

    @property
    def last_hour(self) -> int:
        return max(self.by_hour)

    def some_sites(self, most: int) -> str:
        return f"{', '.join(self.sites[:most])} and many more" if self.more_sites else some_of(self.sites, most)

    def as_json(self) -> dict[str, Any]:
        values = self._asdict() | {"by_hour": {rfc3339(hour): count for hour, count in sorted(self.by_hour.items())}}
        return {"client": values.pop("address")} | values

    def bars(self, since: int, until: int, count: int) -> list[int]:
        """Gives its requests in that many equal spans, for a plot."""
        bars = [0] * count
        for hour, requests in self.by_hour.items():
            bars[min(max(hour - since, 0) * count // max(until - since, 1), count - 1)] += requests
        return bars


def machines_to_check(state: State, since: int, decisions: Sequence[Decision] = ()) -> list[MachineToCheck]:
    """The urgent come first. A proxy often refuses before it has asked who the user is, so these go by address.

    What the decisions have since allowed needs no checking.
    """
    allowed = set(allowed_targets(decisions))
    requests, findings = defaultdict(list), defaultdict(list)
    for row in threat_requests(state, since // HOUR * HOUR):
        if not allowed or allowed.isdisjoint(with_parents(row.site)):
            requests[row.client].append(row)
    for machine, alert in findings_since(state, since):
        if allowed.isdisjoint(with_parents(alert.host or alert.site)):
            findings[machine].append(alert)
    machines = [_machine(address, requests[address], findings[address]) for address in {**requests, **findings}]
    return sorted(
        (one for one in machines if one.reasons), key=lambda one: (not one.urgent, -one.allowed, -one.requests)
    )


def _machine(address: str, rows: list[ThreatRequests], findings: list[Alert]) -> MachineToCheck:
    sites, by_hour = Counter[str](), Counter[int]()
    for row in rows:
        sites[row.site] += row.times
        by_hour[row.hour] += row.times
    # The latest of each kind says what the earlier ones did.
    reasons = list({alert.urgent: alert.reason for alert in findings}.values())
    listed = [row for row in rows if row.category != BEHAVIOUR]
    reached = any(row.allowed for row in listed)
    if reached or sum(row.times for row in listed) >= LEAST_REFUSALS:
        categories = ", ".join(sorted({row.category for row in listed}))
        reasons.append(f"{'reached' if reached else 'keeps being refused'} what is known as {categories}")
    users = [row.user for row in rows] + [alert.user or "" for alert in findings]
    return MachineToCheck(
        address,
        list(filter(None, dict.fromkeys(users))),
        reasons,
        reached or any(alert.urgent for alert in findings),
        sites.total(),
        sum(row.allowed for row in rows),
        [site for site, _ in sites.most_common() if site != OTHER_SITES] or [alert.site for alert in findings],
        OTHER_SITES in sites,
        dict(by_hour) or {alert.time // HOUR * HOUR: alert.count for alert in findings},
    )
