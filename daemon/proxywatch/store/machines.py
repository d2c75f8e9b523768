"""What each machine has been doing, and what was found of it."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.alerts.behaviour.finding import Destination, Finding
from proxywatch.alerts.behaviour.loads import Tally
from proxywatch.alerts.behaviour.watch import Machine, Summary
from proxywatch.base.frames import Numbers
from proxywatch.store.frames import ROWS, execute_over
from proxywatch.store.state import EACH, State, as_json


class StoredMachines:
    def __init__(self, state: State) -> None:
        self._state = state

    def read_machines(self, addresses: Sequence[str]) -> dict[str, Machine]:
        sql = f"SELECT client, last_seen, calls, count, reported, tallies FROM machines WHERE client IN {EACH}"
        rows = self._state.sql.execute(sql, (as_json(addresses),)).fetchall()
        return {
            row[0]: Machine(*row[:-1], {name: Tally(*one) for name, one in json.loads(row[-1]).items()}) for row in rows
        }

    def write_machines(self, machines: dict[str, Machine]) -> None:
        rows = (
            (address, one.last_seen, one.count, one.reported, json.dumps(one.tallies), one.calls)
            for address, one in machines.items()
        )
        self._state.sql.executemany("REPLACE INTO machines VALUES (?, ?, ?, ?, ?, ?)", rows)

    def read_callers(self, sites: Numbers) -> Numbers:
        sql = f"SELECT id, callers FROM sites WHERE callers AND id IN {EACH}"
        found = dict(self._state.sql.execute(sql, (as_json(sites.tolist()),)))
        return np.array([found.get(site, 0) for site in sites.tolist()], np.int64)

    def write_callers(self, sites: Numbers, bits: Numbers) -> None:
        sql = f"UPDATE sites SET callers = column2 FROM ({ROWS}) WHERE id = column1"
        execute_over(self._state, sql, pl.DataFrame({"site": sites, "bits": bits}))


def destinations_in(state: State, summaries: list[Summary]) -> dict[int, Destination]:
    """A destination is forgotten some time after it was first seen, and then its site's name has to do."""
    pairs = {
        pair
        for one in summaries
        for sign in one.signs
        for pair in one.calls[["destination", "site"]][sign.places].tolist()
    }
    sql = """
        SELECT column1, coalesce(name, '?'), nullif(host, ''), nullif(ip, '') FROM ({})
        LEFT JOIN sites ON sites.id = column2 LEFT JOIN destinations ON destinations.id = column1"""
    rows = execute_over(state, sql.format(ROWS), pl.DataFrame(list(pairs), ["destination", "site"], orient="row"))
    return {key: Destination(site, host if host or ip else site, ip) for key, site, host, ip in rows}


def count_calls(state: State, findings: list[Finding]) -> None:
    sql = """
        INSERT INTO malicious VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (hour, client, user, site, category)
        DO UPDATE SET times = times + excluded.times, allowed = allowed + excluded.allowed"""
    rows = (
        (hour, one.visit["machine"], one.visit["user"] or "", site, BEHAVIOUR, times, times * allowed)
        for one in findings
        for (hour, site, allowed), times in one.new_calls().items()
    )
    state.sql.executemany(sql, rows)


def add_suspects(state: State, findings: list[Finding]) -> None:
    """Each is evidence against itself, with no window around it."""
    sql = """
        INSERT INTO evidence (
            client, site, trigger_site, destination, start, trigger_start, last, trigger_type,
            requests, downloaded, opened, inferred, pause, parts, candidate, provisional, lead
        ) VALUES (?1, ?2, ?2, ?3, ?4, ?4, ?5, ?6, 1, 0, 0, 0, 0, 0, 1, 0, 1)"""
    rows = (
        (one.visit["client_id"], *call, one.visit["start"], BEHAVIOUR) for one in findings for call in one.suspects()
    )
    state.sql.executemany(sql, rows)
