"""The evidence as it is told to a person: where a site was seen, and what else those windows held."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from proxywatch.store.state import State

WindowKey = tuple[int, int, int]  # client, trigger's site, trigger's start

_SELECT = """
    SELECT e.client, trigger_site, trigger_start, address, user, cause, opener.name, seen.name, coalesce(host, ''),
        start, e.requests, e.downloaded, e.opened, inferred, coalesce(allowed, 1)
    FROM evidence e
    CROSS JOIN clients ON clients.id = e.client
    CROSS JOIN sites opener ON opener.id = trigger_site
    CROSS JOIN sites seen ON seen.id = e.site
    LEFT JOIN destinations ON destinations.id = destination"""


class Sighting(NamedTuple):
    """One site in one window."""

    window: WindowKey
    address: str
    user: str  # '' for none
    cause: str
    trigger: str
    site: str
    host: str  # the first that was asked for; '' for a bare address
    start: int
    requests: int
    downloaded: int
    opened: bool
    inferred: bool
    allowed: bool

    @property
    def delay(self) -> int:
        return self.start - self.window[2]


def sightings_of(state: State, sites: Iterable[str]) -> list[Sighting]:
    """Returns only those that count against a site, and not what it served once it was listed."""
    where = "candidate AND e.site IN (SELECT id FROM sites WHERE name IN (SELECT value FROM json_each(?)))"
    return _read(state, where, sorted(set(sites)))


def sightings_in(state: State, windows: Iterable[WindowKey]) -> list[Sighting]:
    wanted = set(windows)
    found = _read(state, "trigger_start IN (SELECT value FROM json_each(?))", [start for *_, start in wanted])
    return [sighting for sighting in found if sighting.window in wanted]


def _read(state: State, where: str, values: list[str] | list[int]) -> list[Sighting]:
    rows = state.sql.execute(f"{_SELECT} WHERE {where} ORDER BY start", (json.dumps(values),))
    return [Sighting(row[:3], *row[3:]) for row in rows]
