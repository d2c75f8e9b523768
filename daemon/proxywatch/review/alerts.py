"""Picks alerts out for a person: filtered, the urgent first, and the rest in groups."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from proxywatch.alerts.alert import BEHAVIOUR, SEVERITIES, Alert
from proxywatch.base.words import name_client
from proxywatch.lists.kinds import KINDS
from proxywatch.names.clients import ClientSet
from proxywatch.store.state import State


class Period(NamedTuple):
    since: int
    until: int


def period_of(state: State, span: int) -> Period | None:
    """By the log's clock. Returns None until a log has been read."""
    now = state.note("log_time")
    return None if now is None else Period(max(now - span, 1), now)


@dataclass(frozen=True)
class AlertFilter:
    """An alert must fit each of these that is given, by any of its values. Case makes no difference."""

    categories: Sequence[str] = ()
    kinds: Sequence[str] = ()
    sources: Sequence[str] = ()
    clients: Sequence[str] = ()  # addresses and ranges
    users: Sequence[str] = ()
    urgent: bool = False
    group: str | None = None  # as `by_category` titles it

    def __call__(self, alert: Alert) -> bool:
        named = (self.categories, alert.category), (self.kinds, alert.kind), (self.sources, alert.source)
        return (
            all(not wanted or (value or "").casefold() in map(str.casefold, wanted) for wanted, value in named)
            and (not self.clients or self._clients.has_client(alert.client))
            and (not self.users or self._users.has_user(alert.user or ""))
            and (alert.urgent or not self.urgent)
            and self.group in (None, _title(alert))
        )

    @property
    def word(self) -> str:
        """Something that is in the line of every alert that fits, so that most others need not be parsed."""
        fields = self.categories, self.kinds, self.sources, self.users, self.clients
        plain = (values[0] for values in fields if len(values) == 1 and re.fullmatch(r"[A-Za-z0-9._-]+", values[0]))
        return max(plain, key=len, default="")

    @cached_property
    def _clients(self) -> ClientSet:
        return ClientSet(self.clients)

    @cached_property
    def _users(self) -> ClientSet:
        return ClientSet(self.users)


class AlertGroup(NamedTuple):
    title: str
    alerts: list[Alert]  # in the order of the alert log

    @property
    def people(self) -> list[tuple[str, str | None]]:
        """Addresses with their users, the most often named first."""
        return [who for who, _ in Counter((one.client, one.user) for one in self.alerts).most_common()]

    @property
    def clients(self) -> list[str]:
        return [name_client(*who) for who in self.people]

    @property
    def gravest(self) -> Alert:
        return min(self.alerts, key=lambda alert: (not alert.urgent, SEVERITIES.index(alert.severity)))

    def by_site(self) -> list["AlertGroup"]:
        return by_site(self.alerts)

    @property
    def target(self) -> str:
        """Of the alerts on one site: the narrowest name that `allow` takes to silence them all."""
        names = {alert.listed_as or alert.host or alert.ip or alert.site for alert in self.alerts}
        name = names.pop() if len(names) == 1 else self.alerts[-1].site
        return self.alerts[-1].site if "/" in name else name  # a list's entry may be a range


def by_site(alerts: Iterable[Alert]) -> list[AlertGroup]:
    return _grouped(alerts, lambda alert: alert.listed_as or alert.site)


def by_category(alerts: Iterable[Alert]) -> list[AlertGroup]:
    """What is urgent first, then the gravest kind, and then the largest group."""
    groups = _grouped(alerts, _title)
    return sorted(groups, key=lambda group: (not group.gravest.urgent, KINDS.index(group.alerts[0].kind or "policy")))


def _title(alert: Alert) -> str:
    if "blocklist" not in alert.detected_by:
        return "what machines did over time" if BEHAVIOUR in alert.detected_by else "flagged by the models"
    return f"{alert.category} ({alert.kind})" if alert.kind else str(alert.category)


def _grouped(alerts: Iterable[Alert], title_of: Callable[[Alert], str]) -> list[AlertGroup]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[title_of(alert)].append(alert)
    return sorted((AlertGroup(*group) for group in groups.items()), key=lambda group: -len(group.alerts))
