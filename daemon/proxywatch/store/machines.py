"""What each machine has been doing, and what was found of it."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.alerts.behaviour.finding import Destination, Finding
from proxywatch.alerts.behaviour.loads import Tally
from proxywatch.alerts.behaviour.watch import Machine
from proxywatch.base.frames import Numbers, rows_at
from proxywatch.base.times import HOUR
from proxywatch.store.frames import ROWS, execute_over
from proxywatch.store.state import EACH, State, as_json
from proxywatch.store.usage import ADDED_TO_MALICIOUS, OTHER_SITES

_NAMED_SITES = 10


class StoredMachines:
    def __init__(self, state: State) -> None:
        self._state = state

    def read_machines(self, addresses: Sequence[str]) -> dict[str, Machine]:
        sql = f"SELECT client, calls, count, reported, tallies FROM machines WHERE client IN {EACH}"
        rows = self._state.sql.execute(sql, (as_json(addresses),)).fetchall()
        return {
            address: Machine(calls, count, reported, _tallies(tallies))
            for address, calls, count, reported, tallies in rows
        }

    def write_machines(self, machines: dict[str, Machine]) -> None:
        rows = (
            (address, one.count, one.reported, json.dumps(one.tallies), one.calls) for address, one in machines.items()
        )
        self._state.sql.executemany("REPLACE INTO machines VALUES (?, ?, ?, ?, ?)", rows)

    def read_callers(self, sites: Numbers) -> Numbers:
        sql = f"SELECT id, callers FROM sites WHERE callers AND id IN {EACH}"
        found = dict(self._state.sql.execute(sql, (as_json(sites.tolist()),)))
        return np.array([found.get(site, 0) for site in sites.tolist()], np.int64)

    def write_callers(self, sites: Numbers, bits: Numbers) -> None:
        sql = f"UPDATE sites SET callers = column2 FROM ({ROWS}) WHERE id = column1"
        execute_over(self._state, sql, pl.DataFrame({"site": sites, "bits": bits}))


def _tallies(stored: str) -> dict[str, Tally]:
    return {name: Tally(*one) for name, one in json.loads(stored).items()}


def destination_of(state: State, site: int, destination: int) -> Destination:
    """A destination is forgotten some time after it was first seen, and then its site's name has to do."""
    sql = """
        SELECT coalesce((SELECT name FROM sites WHERE id = ?), '?'), nullif(host, ''), nullif(ip, '')
        FROM (SELECT 1) LEFT JOIN destinations ON id = ?"""
    name, host, ip = state.sql.execute(sql, (site, destination)).fetchone()
    return Destination(name, host if host or ip else name, ip)


def count_calls(state: State, findings: list[Finding]) -> None:
    """A spray has too many sites to keep, so all but a finding's most called are counted under no name."""
    calls = [one.new_calls() for one in findings]
    who = pl.DataFrame(
        [(one.visit["machine"], one.visit["user"] or "") for one in findings], ["client", "user"], orient="row"
    )
    each = rows_at(who, np.arange(len(calls)).repeat(list(map(len, calls)))).hstack(pl.DataFrame(np.concatenate(calls)))
    each = each.with_columns_seq(site=np.concatenate([_most_called(one["site"]) for one in calls]))
    hour = pl.col("start") // HOUR * HOUR
    counts = each.group_by(hour, "client", "user", "site").agg(pl.len(), pl.col("allowed").sum())
    sql = f"""
        INSERT OR ROLLBACK INTO malicious
        SELECT column1, column2, column3, coalesce(name, '{OTHER_SITES}'), '{BEHAVIOUR}', column5, column6
        FROM ({ROWS}) LEFT JOIN sites ON id = column4 WHERE true {ADDED_TO_MALICIOUS}"""
    execute_over(state, sql, counts)


def _most_called(sites: Numbers) -> Numbers:
    """Puts -1, which is no site's id, in place of the others."""
    distinct, firsts, places, counts = np.unique(sites, return_index=True, return_inverse=True, return_counts=True)
    named = distinct.astype(np.int64)
    named[np.lexsort((firsts, -counts))[_NAMED_SITES:]] = -1
    return named[places]


def add_finding_evidence(state: State, findings: list[Finding]) -> None:
    """Each is evidence against itself, with no window around it."""
    sql = """
        INSERT INTO evidence (
            client, site, trigger_site, destination, start, trigger_start, last, trigger_type,
            requests, downloaded, opened, inferred, pause, parts, candidate, provisional, lead
        ) VALUES (?1, ?2, ?2, ?3, ?4, ?4, ?5, ?6, 1, 0, 0, 0, 0, 0, 1, 0, 1)"""
    rows = (
        (one.visit["client_id"], *call, one.visit["start"], BEHAVIOUR)
        for one in findings
        for call in one.calls_to_propose()
    )
    state.sql.executemany(sql, rows)
