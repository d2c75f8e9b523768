"""The recent past, the triggers and the evidence."""

import polars as pl

from proxywatch.store.frames import insert, query
from proxywatch.store.state import State

EVIDENCE = pl.Schema(
    {
        "site": pl.UInt32,
        "client": pl.String,
        "host": pl.String,
        "ip": pl.String,
        "trigger": pl.String,
        "trigger_start": pl.Int64,
        "cause": pl.String,
        "start": pl.Int64,
        "last": pl.Int64,
        "requests": pl.Int64,
        "downloaded": pl.Int64,
        "opened": pl.Boolean,
        "inferred": pl.Boolean,
        "pause": pl.Int64,
        "parts": pl.Int64,
        "searched_at": pl.Int64,
    }
)


def read_recent(state: State) -> list[tuple[int, bytes]]:
    return state.sql.execute("SELECT segment, visits FROM recent ORDER BY rowid").fetchall()


def append_recent(state: State, segment: int, visits: memoryview) -> None:
    state.sql.execute("INSERT INTO recent VALUES (?, ?)", (segment, visits))


def drop_recent_before(state: State, segment: int) -> None:
    state.sql.execute("DELETE FROM recent WHERE segment < ?", (segment,))


def read_triggers(state: State, low: int, high: int, schema: pl.Schema) -> pl.DataFrame:
    sql = "SELECT client, site, start, cause FROM triggers WHERE start BETWEEN ? AND ? ORDER BY rowid"
    return query(state, sql, (low, high), schema)


def count_open_windows(state: State, since: int, now: int) -> int:
    sql = "SELECT count(DISTINCT client) FROM triggers WHERE start BETWEEN ? AND ?"
    return int(state.sql.execute(sql, (since, now)).fetchone()[0])


def replace_provisional(state: State, evidence: pl.DataFrame | None = None) -> None:
    state.sql.execute("DELETE FROM evidence WHERE provisional")
    if evidence is not None:
        insert(state, "evidence", evidence.with_columns(provisional=True))


def read_evidence(state: State, since: int, download: int, parts: int) -> pl.DataFrame:
    """Returns the evidence on each site that someone opened in a window: as the log says, by the `parts` that
    followed, or by fetching `download` bytes.
    """
    sql = """
        SELECT site, address || ' ' || user, host, ip, name, trigger_start, cause, start, last,
            e.requests, e.downloaded, e.opened, inferred, pause, parts, searched_at
        FROM evidence e
        JOIN clients ON clients.id = client
        JOIN sites ON sites.id = trigger_site
        LEFT JOIN destinations ON destinations.id = destination
        WHERE candidate AND start >= ?1 AND site IN (
            SELECT site FROM evidence
            WHERE candidate AND start >= ?1
                AND (opened OR inferred OR parts >= ?3 OR downloaded >= ?2 OR site = trigger_site)
        )"""
    return query(state, sql, (since, download, parts), EVIDENCE)
