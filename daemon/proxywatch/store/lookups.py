"""What the state knows of one name, and the alerts for people to read. None of this needs polars."""

import json
from typing import Any, NamedTuple

from proxywatch.store.state import State
from proxywatch.times import rfc3339


class Destination(NamedTuple):
    host: str  # '' for none, as is `ip`
    ip: str
    allowed: bool
    first_seen: int
    bpn: float | None
    detectors: float | None


def site_id(state: State, name: str) -> int | None:
    row = state.sql.execute("SELECT id FROM sites WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else None


def destinations_of(state: State, name: str) -> list[Destination]:
    """Returns those at this address, or at or under this host, the earliest first."""
    sql = """
        SELECT host, ip, allowed, first_seen, bpn, detectors FROM destinations
        WHERE host = ?1 OR ip = ?1 OR (instr(host, ?1) AND host GLOB '*.' || ?1) ORDER BY first_seen"""
    return [Destination(*row) for row in state.sql.execute(sql, (name,))]


def alerts_on(state: State, site: str) -> list[dict[str, Any]]:
    return _alerts(state, "site = ?", site)


def alerts_at(state: State, address: str) -> list[dict[str, Any]]:
    return _alerts(state, "json_extract(line, '$.ip') = ?", address)


def _alerts(state: State, where: str, value: str) -> list[dict[str, Any]]:
    sql = f"SELECT line FROM alerts WHERE {where} ORDER BY start"
    return [json.loads(line) for (line,) in state.sql.execute(sql, (value,))]


def last_alert_number(state: State) -> int:
    return int(state.sql.execute("SELECT coalesce(max(number), 0) FROM alerts").fetchone()[0])


def latest_alerts(state: State, after: int, since: int | None, with_info: bool, most: int | None) -> list[str]:
    """Returns lines of the alert log, in its order: the last `most` of those numbered after `after`."""
    sql = """
        SELECT line FROM alerts
        WHERE number > ?1 AND (?3 OR severity != 'info') AND (?2 IS NULL OR json_extract(line, '$.time') >= ?2)
        ORDER BY number DESC LIMIT ?4"""
    # Cut at the second, so that it sorts before that second with or without a fraction.
    earliest = None if since is None else rfc3339(max(since, 0))[:19]
    return [line for (line,) in state.sql.execute(sql, (after, earliest, with_info, most or -1))][::-1]
