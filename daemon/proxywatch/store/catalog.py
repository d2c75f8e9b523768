"""The clients, sites and destinations that have been seen, each under an id."""

import polars as pl

from proxywatch.store.frames import EACH, execute_each, insert_numbered, listed, query
from proxywatch.store.state import State

_ID = {"id": pl.UInt32}
SITE = pl.Schema(
    {
        "site": pl.UInt32,
        "name": pl.String,
        "first_seen": pl.Int64,
        "flagged_at": pl.Int64,
        "refused_at": pl.Int64,
        "requests": pl.Int64,
        "opened": pl.Int64,
        "refused": pl.Int64,
        "inside": pl.Int64,
        "outside_clients": pl.Int64,
        "early_clients": pl.Int64,
    }
)


def client_ids(state: State, clients: pl.DataFrame) -> pl.Series:
    """Takes distinct rows of `address`, `user` and `last_seen`, and adds those that are new."""
    return _with_new(state, "clients", clients, _ids(state, "clients", clients.select("address", "user")))


def site_ids(state: State, names: pl.Series, starts: pl.Series) -> pl.Series:
    """Adds the sites that are new. A name may be null, or given more than once."""
    sites = pl.DataFrame({"name": names, "last_seen": starts}).filter(names.is_first_distinct() & names.is_not_null())
    sql = "SELECT (SELECT id FROM sites WHERE name = value) FROM json_each(?)"
    ids = _with_new(state, "sites", sites, query(state, sql, [listed(sites["name"])], _ID)["id"])
    return ids.gather(names.cast(pl.Enum(sites["name"])).to_physical())


def _ids(state: State, table: str, keys: pl.DataFrame) -> pl.Series:
    equal = " AND ".join(f"{name} = json_extract(value, '$[{place}]')" for place, name in enumerate(keys.columns))
    sql = f"SELECT (SELECT id FROM {table} WHERE {equal}) FROM json_each(?)"
    return query(state, sql, [listed(keys.rows())], _ID)["id"]


def _with_new(state: State, table: str, rows: pl.DataFrame, ids: pl.Series) -> pl.Series:
    return ids.scatter(ids.is_null().arg_true(), insert_numbered(state, table, rows.filter(ids.is_null())))


def touch_clients(state: State, latest: pl.DataFrame) -> None:
    execute_each(
        state, "UPDATE clients SET last_seen = max(last_seen, ?) WHERE id = ?", latest.select("start", "client")
    )


def find_destinations(state: State, destinations: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Takes rows of `host`, `allowed` and `ip`. Returns each one's id if it has one, and whether its host is known."""
    host, allowed, _ = destinations
    known_host = pl.repeat(False, len(host), eager=True)
    sql = """
        SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM destinations WHERE host = value AND allowed = ?)"""
    for flag, these in ((True, allowed & (host != "")), (False, ~allowed & (host != ""))):
        known = query(state, sql, [listed(host.filter(these).unique()), flag], {"host": pl.String})["host"]
        known_host |= these & host.is_in(known.implode())
    may_be_known = (known_host | (host == "")).arg_true()
    ids = pl.repeat(None, len(host), dtype=pl.UInt32, eager=True)
    return ids.scatter(may_be_known, _ids(state, "destinations", destinations[may_be_known])), known_host


def scores_of(state: State, destination: int) -> tuple[float | None, float | None]:
    return state.sql.execute("SELECT bpn, detectors FROM destinations WHERE id = ?", (destination,)).fetchone() or (
        None,
        None,
    )


def read_sites(state: State, ids: pl.Series) -> pl.DataFrame:
    columns = ", ".join(["id", *SITE.names()[1:]])
    return query(state, f"SELECT {columns} FROM sites WHERE id IN {EACH}", [listed(ids.unique())], SITE)


def sites_named(state: State, globs: tuple[str, ...]) -> pl.Series:
    sql = " UNION ".join(["SELECT id FROM sites WHERE name GLOB ?"] * len(globs))
    return query(state, sql, globs, _ID)["id"]


def flagged_sites(state: State) -> pl.Series:
    return query(state, "SELECT id FROM sites WHERE flagged_at IS NOT NULL", [], _ID)["id"]


def flag_site(state: State, site: int, start: int) -> None:
    state.sql.execute("UPDATE sites SET flagged_at = ? WHERE id = ? AND flagged_at IS NULL", (start, site))


def add_tallies(state: State, tallies: pl.DataFrame) -> None:
    sql = """
        UPDATE sites SET
            requests = requests + ?, opened = opened + ?, refused = refused + ?, inside = inside + ?,
            first_seen = coalesce(first_seen, ?), last_seen = max(last_seen, ?),
            outside_clients = outside_clients | ?,
            early_clients = early_clients | iif(suspected_at IS NULL, ?, 0),
            suspected_at = coalesce(suspected_at, nullif(?, 0)), refused_at = max(refused_at, ?)
        WHERE id = ?"""
    counts = "requests", "opened", "refused", "inside", "first_seen", "last_seen"
    execute_each(
        state,
        sql,
        tallies.select(
            *counts, "outside_clients", "early_clients", pl.col("suspected_at", "refused_at").fill_null(0), "site"
        ),
    )


def read_peers(state: State, clients: pl.Series) -> pl.DataFrame:
    """Pairs each client with itself and with any that may be the same person: one of the two has no user name."""
    sql = f"""
        SELECT one.id, other.id FROM clients one JOIN clients other USING (address)
        WHERE one.id IN {EACH} AND (one.id = other.id OR '' IN (one.user, other.user))"""
    return query(state, sql, [listed(clients.unique())], {"client": pl.UInt32, "peer": pl.UInt32})
