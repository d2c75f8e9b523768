"""The evidence as it is told to a person: where a site was seen, and what else those windows held."""

from collections.abc import Iterable
from typing import NamedTuple

from proxywatch.store.state import EACH, State, as_json

WindowKey = tuple[int, int, int]  # client, trigger's site, trigger's start
_SELECT = """
    SELECT e.client, trigger_site, trigger_start, address, user, trigger_type, opener.name, seen.name,
        coalesce(host, ''), start, e.requests, e.downloaded, e.opened, inferred, coalesce(allowed, 1)
    FROM evidence e
    CROSS JOIN clients ON clients.id = e.client
    CROSS JOIN sites opener ON opener.id = trigger_site
    CROSS JOIN sites seen ON seen.id = e.site
    LEFT JOIN destinations ON destinations.id = destination"""


class WindowVisit(NamedTuple):
    """One site in one window."""

    window: WindowKey
    address: str
    user: str  # '' for none
    trigger_type: str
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


def window_visits_to(state: State, sites: Iterable[str]) -> list[WindowVisit]:
    """Returns only those that count against a site, and not what it served once it was listed."""
    where = f"candidate AND e.site IN (SELECT id FROM sites WHERE name IN {EACH})"
    return _read_window_visits(state, where, sorted(set(sites)))


def window_visits_in(state: State, windows: Iterable[WindowKey]) -> list[WindowVisit]:
    wanted = set(windows)
    found = _read_window_visits(state, f"trigger_start IN {EACH}", [start for *_, start in wanted])
    return [visit for visit in found if visit.window in wanted]


def _read_window_visits(state: State, where: str, values: list[str] | list[int]) -> list[WindowVisit]:
    rows = state.sql.execute(f"{_SELECT} WHERE {where} ORDER BY start", (as_json(values),))
    return [WindowVisit(row[:3], *row[3:]) for row in rows]
