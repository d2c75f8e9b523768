"""Picks alerts out for a person: filtered, the urgent first, and the rest in groups."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from proxywatch.alerts.alert import Alert
from proxywatch.base.words import name_client
from proxywatch.lists.kinds import KINDS
from proxywatch.names.clients import ClientSet


@dataclass(frozen=True)
class AlertFilter:
    """An alert must fit each of these that is given, by any of its values. Case makes no difference."""

    categories: Sequence[str] = ()
    kinds: Sequence[str] = ()
    sources: Sequence[str] = ()
    clients: Sequence[str] = ()  # addresses and ranges
    users: Sequence[str] = ()
    urgent: bool = False

    def __call__(self, alert: Alert) -> bool:
        named = (self.categories, alert.category), (self.kinds, alert.kind), (self.sources, alert.source)
        return (
            all(not wanted or (value or "").casefold() in map(str.casefold, wanted) for wanted, value in named)
            and (not self.clients or self._clients.has_client(alert.client))
            and (not self.users or self._users.has_user(alert.user or ""))
            and (alert.urgent or not self.urgent)
        )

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
    def clients(self) -> list[str]:
        """The most often named first."""
        return [who for who, _ in Counter(name_client(one.client, one.user) for one in self.alerts).most_common()]

    def by_site(self) -> list["AlertGroup"]:
        return _grouped(self.alerts, lambda alert: alert.listed_as or alert.site)


def by_category(alerts: Iterable[Alert]) -> list[AlertGroup]:
    """The gravest kind first, and then the largest group."""

    def title(alert: Alert) -> str:
        if "blocklist" not in alert.detected_by:
            return "flagged by the models"
        return f"{alert.category} ({alert.kind})" if alert.kind else str(alert.category)

    return sorted(_grouped(alerts, title), key=lambda group: KINDS.index(group.alerts[0].kind or "policy"))


def _grouped(alerts: Iterable[Alert], title_of: Callable[[Alert], str]) -> list[AlertGroup]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[title_of(alert)].append(alert)
    return sorted((AlertGroup(*group) for group in groups.items()), key=lambda group: -len(group.alerts))
