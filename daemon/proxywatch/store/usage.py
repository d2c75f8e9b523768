"""Sums by the hour, for the report: bytes that listed sites served, and requests for malicious ones."""

from typing import NamedTuple

import polars as pl

from proxywatch.store.frames import ROWS, execute_over
from proxywatch.store.state import State

# Stands for the sites of a finding that are counted together.
OTHER_SITES = ""
ADDED_TO_MALICIOUS = """
    ON CONFLICT (hour, client, user, site, category)
    DO UPDATE SET times = times + excluded.times, allowed = allowed + excluded.allowed"""


def add_usage(state: State, served: pl.DataFrame, malicious: pl.DataFrame) -> None:
    sql = f"""
        INSERT INTO served {ROWS}
        ON CONFLICT (hour, entry, category) DO UPDATE SET bytes = bytes + excluded.bytes"""
    execute_over(state, sql, served)
    execute_over(state, f"INSERT INTO malicious {ROWS} {ADDED_TO_MALICIOUS}", malicious)


class ThreatRequests(NamedTuple):
    client: str
    user: str  # '' for none
    site: str
    category: str
    times: int
    allowed: int
    hour: int


def span_of_records(state: State, low: int, high: int) -> list[int]:
    """Returns when the first and last alert or sum between these times were, if there is any."""
    sql = """
        SELECT min(start), max(start)
        FROM (SELECT start FROM alerts UNION ALL SELECT hour FROM served UNION ALL SELECT hour FROM malicious)
        WHERE start BETWEEN ? AND ?"""
    return [time for time in state.sql.execute(sql, (low, high)).fetchone() if time is not None]


def alerts_by_time(state: State, since: int, until: int, step: int) -> list[tuple[int, str, int]]:
    """Returns the number of each step since 1970, a severity, and how many alerts."""
    sql = "SELECT start / ?3, severity, count(*) FROM alerts WHERE start >= ?1 AND start < ?2 GROUP BY 1, 2"
    return state.sql.execute(sql, (since, until, step)).fetchall()


def served_by_listed(state: State, since: int) -> list[tuple[str, str, float]]:
    """Returns each list entry, its category and the bytes that got through."""
    sql = "SELECT entry, min(category), sum(bytes) FROM served WHERE hour >= ? GROUP BY entry"
    return state.sql.execute(sql, (since,)).fetchall()


def threat_requests(state: State, since: int) -> list[ThreatRequests]:
    sql = "SELECT client, user, site, category, times, allowed, hour FROM malicious WHERE hour >= ?"
    return [ThreatRequests(*row) for row in state.sql.execute(sql, (since,))]
