"""The clients, sites and destinations that have been seen, each under an id."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.base.frames import factorized, where
from proxywatch.base.times import FOREVER
from proxywatch.store.frames import ROWS, execute_over, insert_numbered, look_up, query
from proxywatch.store.state import EACH, State, as_json
from proxywatch.visits.people import PEOPLE
from proxywatch.visits.site_stats import SITE_STATS


def client_ids(state: State, clients: pl.DataFrame) -> pl.Series:
    """Takes distinct rows of `address`, `user` and `last_seen`, and adds those that are new."""
    ids = look_up(
        state, "SELECT id FROM clients WHERE address = column1 AND user = column2", clients["address", "user"]
    )
    return _with_new(state, "clients", clients, ids)


def site_ids(state: State, names: pl.Series, starts: pl.Series) -> pl.Series:
    """Adds the sites that are new. A name may be null, or given more than once."""
    distinct, places = factorized(names)
    seen = np.empty(len(distinct), np.int64)
    seen[places.drop_nulls().to_numpy()[::-1]] = starts.filter(names.is_not_null()).to_numpy()[::-1]  # the first stays
    ids = look_up(state, "SELECT id FROM sites WHERE name = column1", distinct.to_frame())
    return _with_new(state, "sites", pl.DataFrame({"name": distinct, "last_seen": seen}), ids)[places]


def _with_new(state: State, table: str, rows: pl.DataFrame, ids: pl.Series) -> pl.Series:
    if not ids.has_nulls():
        return ids
    is_new = ids.is_null()
    return ids.scatter(is_new.arg_true(), insert_numbered(state, table, where(rows, is_new)))


def touch_clients(state: State, latest: pl.DataFrame) -> None:
    """Takes each client's last visit."""
    sql = f"UPDATE clients SET last_seen = max(last_seen, column2) FROM ({ROWS}) WHERE id = column1"
    execute_over(state, sql, latest["client", "start"])


def find_destinations(state: State, destinations: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Takes rows of `host`, `allowed` and `ip`. Returns each one's id if it has one, and whether its host is known."""
    same_host = "FROM destinations WHERE host = column1 AND allowed = column2"
    # No id is 0, which stands for a host that is known at other addresses only.
    sql = f"SELECT coalesce((SELECT id {same_host} AND ip = column3), 0) {same_host} LIMIT 1"
    found = look_up(state, sql, destinations)
    return found.set(found == 0, None), found.is_not_null() & (destinations["host"] != "")


def hosts_of(state: State, destinations: list[int]) -> dict[int, str]:
    return dict(state.sql.execute(f"SELECT id, host FROM destinations WHERE id IN {EACH}", (as_json(destinations),)))


def scores_of(state: State, destination: int) -> tuple[float | None, float | None]:
    row = state.sql.execute("SELECT bpn, detectors FROM destinations WHERE id = ?", (destination,)).fetchone()
    return row or (None, None)


def read_sites(state: State, ids: pl.Series) -> pl.DataFrame:
    columns = ", ".join(["id", *SITE_STATS.names()[1:]])
    return query(
        state,
        f"SELECT {columns} FROM sites WHERE id IN {EACH} ORDER BY id",
        [as_json(ids.unique().to_list())],
        SITE_STATS,
    )


def set_embedding(state: State, clients_by_site: Iterable[tuple[int, int]]) -> None:
    state.sql.executemany("UPDATE sites SET embedding_clients = ?2 WHERE id = ?1", clients_by_site)


def flag_site(state: State, site: int, start: int) -> None:
    state.sql.execute("UPDATE sites SET flagged_at = ? WHERE id = ? AND flagged_at IS NULL", (start, site))


def add_site_stats(state: State, counts: pl.DataFrame) -> None:
    """Takes what `count_sites` gives."""
    named = ", ".join(f"column{place} AS {name}" for place, name in enumerate(counts.columns, 1))
    sql = f"""
        UPDATE OR ROLLBACK sites AS old SET
            requests = old.requests + new.requests, opened = old.opened + new.opened,
            refused = old.refused + new.refused, inside = old.inside + new.inside,
            first_seen = coalesce(old.first_seen, new.first_seen), last_seen = max(old.last_seen, new.last_seen),
            inside_clients = old.inside_clients | new.inside_clients,
            outside_clients = old.outside_clients | new.outside_clients,
            early_clients = old.early_clients | iif(old.suspected_at IS NULL, new.early_clients, 0),
            suspected_at = coalesce(old.suspected_at, nullif(new.suspected_at, {FOREVER})),
            refused_at = max(old.refused_at, new.refused_at)
        FROM (SELECT {named} FROM ({ROWS})) AS new WHERE old.id = new.site"""
    execute_over(state, sql, counts)


def read_peers(state: State, clients: pl.Series) -> pl.DataFrame:
    """Pairs each client with itself and with any that may be the same person: one of the two has no user name."""
    sql = f"""
        WITH one AS (SELECT id, address, user FROM clients WHERE id IN {EACH})
        SELECT one.id, other.id FROM one JOIN clients other USING (address) WHERE one.user = ''
        UNION ALL SELECT one.id, other.id FROM one JOIN clients other USING (address)
        WHERE one.user != '' AND other.user IN ('', one.user)"""
    return query(state, sql, [as_json(clients.unique())], {"client": pl.UInt32, "peer": pl.UInt32})


_FIRST_REQUEST = {"start": pl.Int64, "host": pl.String, "ip": pl.String, "detectors": pl.Float64}


def latest_first_requests(state: State, most: int) -> pl.DataFrame:
    sql = """
        SELECT first_seen, nullif(host, ''), nullif(ip, ''), detectors FROM destinations one
        WHERE allowed AND (
            host = '' OR NOT EXISTS (SELECT 1 FROM destinations WHERE host = one.host AND allowed AND id < one.id)
        )
        ORDER BY id DESC LIMIT ?"""
    return query(state, sql, (most,), _FIRST_REQUEST)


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


def read_people(state: State, clients: pl.Series) -> pl.DataFrame:
    """Gives PEOPLE. A client that has expired is a person of its own."""
    sql = """
        SELECT value, coalesce(
            (SELECT min(id) FROM clients other WHERE other.user = one.user COLLATE NOCASE AND other.user != ''), value
        ), coalesce(user != '', 0)
        FROM json_each(?) LEFT JOIN clients one ON one.id = value ORDER BY value"""
    return query(state, sql, [as_json(clients.unique().to_list())], PEOPLE)
