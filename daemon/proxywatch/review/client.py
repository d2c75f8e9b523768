"""What is known of one user or address."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from proxywatch.alerts.alert import Alert
from proxywatch.base.errors import InputError
from proxywatch.base.times import rfc3339
from proxywatch.config.schema import Config
from proxywatch.review.alerts import by_site, period_of
from proxywatch.review.machines import MachineToCheck, machines_to_check
from proxywatch.review.story import Window, tell_windows
from proxywatch.store.catalog import site_id
from proxywatch.store.people import Client, Person, alerts_of, all_clients, clients_of, windows_of
from proxywatch.store.state import State, reading

NO_FULL_HISTORY = (
    "proxywatch keeps detections and the minutes around them, not a full browsing history. "
    "Finding nothing here is no all-clear: the proxy's own logs have every request."
)


class Reached(NamedTuple):
    """A listed site that got through."""

    site: str
    category: str | None
    kind: str | None
    alerts: int
    last: int


@dataclass
class ClientFacts:
    who: str
    since: int | None = None  # None until a log has been read, as is `until`
    until: int | None = None
    known_as: list[Client] = field(default_factory=list)  # at any time
    alerts: list[Alert] = field(default_factory=list)
    reached: list[Reached] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)  # the latest first
    window_count: int = 0
    machines: list[MachineToCheck] = field(default_factory=list)  # those with signs of infection

    def as_json(self) -> dict[str, Any]:
        return {
            "who": self.who,
            "note": NO_FULL_HISTORY,
            "since": self.since and rfc3339(self.since),
            "until": self.until and rfc3339(self.until),
            "known_as": [{"client": one.address, "user": one.user or None} for one in self.known_as],
            "alerts": [json.loads(alert.to_line()) for alert in self.alerts],
            "listed_sites_reached": [one._asdict() | {"last": rfc3339(one.last)} for one in self.reached],
            "windows": [
                {
                    "client": window.address,
                    "user": window.user or None,
                    "start": rfc3339(window.start),
                    "steps": [step._asdict() for step in window.steps],
                    "omitted": window.omitted,
                }
                for window in self.windows
            ],
            "signs_of_infection": [machine.as_json() for machine in self.machines],
        }


def client_facts(state: State | None, person: Person, span: int, most_windows: int | None) -> ClientFacts:
    if not state or not (period := period_of(state, span)):
        return ClientFacts(person.name)
    clients = clients_of(state, person)
    alerts = alerts_of(state, clients, period.since)
    # A daily summary names only the first of all who fetched a site, mostly as part of another page.
    reached = by_site(
        alert for alert, is_summary in alerts if alert.severity == "high" and alert.listed_as and not is_summary
    )
    windows = windows_of(state, clients, period.since)
    return ClientFacts(
        person.name,
        *period,
        known_as=clients,
        alerts=[alert for alert, _ in alerts],
        reached=[
            Reached(site, last.category, last.kind, len(own), last.time) for site, own in reached for last in own[-1:]
        ],
        windows=tell_windows(state, windows[:most_windows]),
        window_count=len(windows),
        machines=[
            machine
            for machine in machines_to_check(state, period.since)
            if person.is_at(machine.address) or any(map(person.is_user, machine.users))
        ],
    )


def is_client(config: Config, text: str) -> bool:
    """Whether this names a user or an address of the state, and no site of it."""
    with suppress(InputError), reading(config.state_dir) as state:
        return bool(state and clients_of(state, Person(text)) and not site_id(state, text.lower()))
    return False


def find_clients(state: State, text: str) -> list[Client]:
    """Returns those whose address begins with the text, or whose user holds it."""
    text = text.casefold()
    found = (
        one
        for one in all_clients(state)
        if text in one.user.casefold()
        or any(at.startswith(text) for at in (one.address, one.address.rpartition("/")[2]))
    )
    return sorted(found, key=lambda one: (len(one.user), len(one.address), one.user, one.address))
