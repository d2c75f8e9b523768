"""The hits that raised no alert: counted by day, client and the rule that held them back, or waiting to be judged."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from proxywatch.alerts.deduplicator import RepeatKey
from proxywatch.alerts.hit import Hit, Waiting
from proxywatch.alerts.holds import HeldKey
from proxywatch.store.state import State


class Held(NamedTuple):
    name: str  # the list's entry, or the host or address that a model flagged
    rule: str
    client: str
    user: str  # '' for none
    times: int
    last_day: int


def count_held(state: State, held: Mapping[HeldKey, int], unreported: Mapping[RepeatKey, int]) -> None:
    for table, columns, counts in (
        ("held", "site, name, day, rule, client, user", held.items()),
        ("unreported", "site, name, client, user", unreported.items()),
    ):
        rows = [(*key, times) for key, times in counts]
        if rows:
            values = ", ".join("?" * len(rows[0]))
            sql = f"""
                INSERT INTO {table} VALUES ({values})
                ON CONFLICT ({columns}) DO UPDATE SET times = times + excluded.times"""
            state.sql.executemany(sql, rows)


def read_waiting(state: State) -> list[Waiting]:
    """Returns them in the order that they came."""
    rows = state.sql.execute("SELECT -number, hit, alerted FROM waiting ORDER BY number")
    return [Waiting(Hit(**json.loads(hit) | {"row": row}), bool(alerted)) for row, hit, alerted in rows]


def replace_waiting(state: State, before: list[Waiting], after: list[Waiting]) -> None:
    """A hit that was stored has its number, negated, for a row."""
    judged = {one.hit.row for one in before} - {one.hit.row for one in after}
    state.sql.executemany("DELETE FROM waiting WHERE number = ?", [(-row,) for row in judged])
    new = [
        (hit.start, hit.site, json.dumps({name: getattr(hit, name) for name in Hit.__match_args__}), alerted)
        for hit, alerted in after
        if hit.row >= 0
    ]
    state.sql.executemany("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?)", new)


def count_waiting(state: State, site: str | None = None) -> int:
    sql = "SELECT count(*) FROM waiting WHERE NOT alerted AND site = coalesce(?, site)"
    return int(state.sql.execute(sql, (site,)).fetchone()[0])


def held_on(state: State, site: str) -> list[Held]:
    """Returns the commonest first."""
    sql = """
        SELECT name, rule, client, user, sum(times), max(day) FROM held WHERE site = ?
        GROUP BY name, rule, client, user ORDER BY 5 DESC"""
    return [Held(*row) for row in state.sql.execute(sql, (site,))]
