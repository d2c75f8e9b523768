"""The recent past, the triggers and the evidence."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.base.frames import rows_at, stable_order
from proxywatch.names.world import HELP
from proxywatch.proposals.evidence import LEADS, NAMED_EVIDENCE
from proxywatch.proposals.triggers import TRIGGER
from proxywatch.store.frames import insert, query
from proxywatch.store.state import EACH, State, as_json
from proxywatch.visits.recent import RECORD, Records


def read_recent(state: State) -> list[tuple[int, bytes]]:
    return state.sql.execute("SELECT segment, visits FROM recent ORDER BY rowid").fetchall()


def append_recent(state: State, segment: int, visits: memoryview) -> None:
    state.sql.execute("INSERT INTO recent VALUES (?, ?)", (segment, visits))


def drop_recent_before(state: State, segment: int) -> None:
    state.sql.execute("DELETE FROM recent WHERE segment < ?", (segment,))


def blank_visits(state: State, is_unwanted: Callable[[Records], NDArray[np.bool_]]) -> Records:
    """Clears all but their time, and keeps their places, which fix the segments. Returns every stored visit."""
    stored = state.sql.execute("SELECT rowid, length(visits), visits FROM recent ORDER BY rowid").fetchall()
    visits = np.frombuffer(bytearray().join(data for *_, data in stored), RECORD)
    rows = np.flatnonzero(is_unwanted(visits) & (visits["client"] != 0))
    blank = np.zeros(len(rows), RECORD)
    blank["start"], blank["role"] = visits["start"][rows], HELP
    visits[rows] = blank
    bounds = np.cumsum([0, *(size // RECORD.itemsize for _, size, _ in stored)])
    for place in np.unique(bounds.searchsorted(rows, "right") - 1).tolist():
        data = visits[bounds[place] : bounds[place + 1]].tobytes()
        state.sql.execute("UPDATE recent SET visits = ? WHERE rowid = ?", (data, stored[place][0]))
    return visits


def add_triggers(state: State, triggers: pl.DataFrame) -> None:
    """In the order of their index, which is far quicker to add to at its end."""
    insert(state, "triggers", rows_at(triggers, stable_order(triggers["start"].to_numpy())))


def read_triggers(state: State, low: int, high: int) -> pl.DataFrame:
    sql = "SELECT client, site, start, trigger_type FROM triggers WHERE start BETWEEN ? AND ? ORDER BY rowid"
    return query(state, sql, (low, high), TRIGGER)


def count_open_windows(state: State, low: int, high: int) -> int:
    sql = "SELECT count(DISTINCT client) FROM triggers WHERE start BETWEEN ? AND ?"
    return int(state.sql.execute(sql, (low, high)).fetchone()[0])


def add_evidence(state: State, evidence: pl.DataFrame, provisional: bool = False) -> None:
    insert(state, "evidence", evidence.with_columns_seq(provisional=provisional))


def drop_provisional(state: State) -> None:
    state.sql.execute("DELETE FROM evidence WHERE provisional")


def read_leads(state: State, since: int) -> pl.DataFrame:
    """Returns the LEADS."""
    sql = """
        SELECT site, max(trigger_type = ?) FROM evidence NOT INDEXED  -- by the index on sites it would jump about
        WHERE candidate AND lead AND start >= ? GROUP BY site"""
    return query(state, sql, (BEHAVIOUR, since), LEADS)


def read_evidence(state: State, since: int, sites: pl.Series, leads: pl.Series) -> pl.DataFrame:
    """Returns the NAMED_EVIDENCE on these sites, and on other leads where it may be what a search led to."""
    sql = f"""
        SELECT site, trigger_start, start, last, e.requests, e.downloaded, e.opened, inferred, pause, parts,
            searched_at, trigger_type, shared, iif(user = '', address, lower(user)), host, ip, name,
            sites.refused * 2 >= sites.requests
        FROM evidence e NOT INDEXED
        JOIN clients ON clients.id = client
        JOIN sites ON sites.id = trigger_site
        LEFT JOIN destinations ON destinations.id = destination
        WHERE candidate AND start >= ? AND (site IN {EACH} OR searched_at IS NOT NULL AND site IN {EACH})"""
    return query(state, sql, (since, as_json(sites.to_list()), as_json(leads.to_list())), NAMED_EVIDENCE)


def hosts_in_evidence(state: State) -> list[str]:
    sql = """
        SELECT host FROM destinations WHERE host != '' AND id IN (SELECT destination FROM evidence)
        UNION SELECT name FROM sites WHERE id IN (
            SELECT site FROM evidence UNION SELECT trigger_site FROM evidence UNION SELECT site FROM triggers
        )"""
    return [host for (host,) in state.sql.execute(sql)]


def drop_evidence_on(state: State, hosts: list[str]) -> None:
    """Drops the visits to them, and the windows that they opened."""
    sites = f"(SELECT id FROM sites WHERE name IN {EACH})"
    destinations = f"(SELECT id FROM destinations WHERE host IN {EACH})"
    sql = f"DELETE FROM evidence WHERE site IN {sites} OR trigger_site IN {sites} OR destination IN {destinations}"
    state.sql.execute(sql, [as_json(hosts)] * 3)
    state.sql.execute(f"DELETE FROM triggers WHERE site IN {sites}", (as_json(hosts),))
