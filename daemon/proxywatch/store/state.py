"""The state's schema, and the small values kept in it.

Times are milliseconds since 1970, as logged. A client's address comes after its network's name, if it has one.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from proxywatch.store.database import Database, DatabaseFormat
from proxywatch.store.migrations import state_1_to_2

FORMAT = DatabaseFormat(
    "state.db",
    schema="""
        CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;  -- JSON
        CREATE TABLE counts (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE bookmarks (id TEXT PRIMARY KEY, bookmark TEXT NOT NULL);  -- JSON; the last read comes last

        CREATE TABLE clients (  -- '' for no user
            id INTEGER PRIMARY KEY AUTOINCREMENT, address TEXT NOT NULL, user TEXT NOT NULL, last_seen INTEGER NOT NULL,
            UNIQUE (address, user)
        );
        CREATE INDEX clients_by_user ON clients (user COLLATE NOCASE) WHERE user != '';
        CREATE TABLE sites (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
            first_seen INTEGER, last_seen INTEGER NOT NULL,
            suspected_at INTEGER,  -- when it was first visited inside a window
            flagged_at INTEGER,
            refused_at INTEGER NOT NULL DEFAULT 0,  -- when the proxy last refused one of its pages
            requests INTEGER NOT NULL DEFAULT 0, opened INTEGER NOT NULL DEFAULT 0, refused INTEGER NOT NULL DEFAULT 0,
            inside INTEGER NOT NULL DEFAULT 0,
            outside_clients INTEGER NOT NULL DEFAULT 0, early_clients INTEGER NOT NULL DEFAULT 0,  -- bit sets
            embedding_clients INTEGER NOT NULL DEFAULT 0, inside_clients INTEGER NOT NULL DEFAULT 0,
            callers INTEGER NOT NULL DEFAULT 0
        );
        CREATE TABLE machines (  -- what each has been doing; `tallies` is JSON
            client TEXT PRIMARY KEY, count INTEGER NOT NULL, reported INTEGER NOT NULL,
            tallies TEXT NOT NULL, calls BLOB NOT NULL
        );
        CREATE TABLE destinations (  -- '' for no host or address; once as allowed and once as not
            id INTEGER PRIMARY KEY AUTOINCREMENT, host TEXT NOT NULL, allowed INTEGER NOT NULL, ip TEXT NOT NULL,
            first_seen INTEGER NOT NULL, bpn REAL, detectors REAL,
            UNIQUE (host, allowed, ip)
        );

        CREATE TABLE alerts (
            number INTEGER PRIMARY KEY AUTOINCREMENT, start INTEGER NOT NULL, client TEXT NOT NULL, user TEXT,
            site TEXT NOT NULL, severity TEXT NOT NULL, listed INTEGER NOT NULL, line TEXT NOT NULL,
            expired INTEGER NOT NULL DEFAULT 0,  -- and kept only until the alert log has it
            entry TEXT NOT NULL DEFAULT '', summary INTEGER NOT NULL DEFAULT 0
        );
        CREATE TABLE cursors (  -- the last alert that each consumer has taken
            consumer TEXT PRIMARY KEY, number INTEGER NOT NULL
        ) WITHOUT ROWID;
        CREATE TABLE held (  -- hits that raised no alert, in the day that starts at `day`; '' for no user
            site TEXT, name TEXT, day INTEGER, rule TEXT, client TEXT, user TEXT, times INTEGER NOT NULL,
            PRIMARY KEY (site, name, day, rule, client, user)
        ) WITHOUT ROWID;
        CREATE TABLE unreported (  -- how many of those came since the last daily alert; '' for everyone
            site TEXT, name TEXT, client TEXT, user TEXT, times INTEGER NOT NULL, PRIMARY KEY (site, name, client, user)
        ) WITHOUT ROWID;
        CREATE TABLE waiting (  -- `hit` is JSON
            number INTEGER PRIMARY KEY, start INTEGER NOT NULL, site TEXT NOT NULL, hit TEXT NOT NULL,
            alerted INTEGER NOT NULL
        );
        CREATE INDEX alerts_by_site ON alerts (site, start);
        CREATE INDEX model_alerts ON alerts (client, start) WHERE NOT listed;

        CREATE TABLE served (  -- by listed sites, in the hour that starts at `hour`
            hour INTEGER, entry TEXT, category TEXT, bytes REAL NOT NULL, PRIMARY KEY (hour, entry, category)
        ) WITHOUT ROWID;
        CREATE TABLE malicious (  -- requests for a threat, by a list, the proxy or a finding; '' for no user
            hour INTEGER, client TEXT, user TEXT, site TEXT, category TEXT, times INTEGER NOT NULL,
            allowed INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (hour, client, user, site, category)
        ) WITHOUT ROWID;

        CREATE TABLE misdated (  -- days ahead of the log that lines were dated on; read by log time and by real time
            day INTEGER PRIMARY KEY, read_at INTEGER NOT NULL, really_read_at INTEGER NOT NULL
        );

        CREATE TABLE recent (segment INTEGER NOT NULL, visits BLOB NOT NULL);  -- in the order of rowid
        CREATE TABLE triggers (
            client INTEGER NOT NULL, site INTEGER NOT NULL, start INTEGER NOT NULL, trigger_type TEXT NOT NULL
        );
        CREATE INDEX triggers_by_time ON triggers (start);
        CREATE TABLE evidence (  -- one site in one window
            client INTEGER NOT NULL, trigger_site INTEGER NOT NULL, trigger_start INTEGER NOT NULL,
            trigger_type TEXT NOT NULL,
            site INTEGER NOT NULL, destination INTEGER NOT NULL, start INTEGER NOT NULL, last INTEGER NOT NULL,
            requests INTEGER NOT NULL, downloaded INTEGER NOT NULL, opened INTEGER NOT NULL, inferred INTEGER NOT NULL,
            pause INTEGER NOT NULL, parts INTEGER NOT NULL, searched_at INTEGER,
            candidate INTEGER NOT NULL,  -- or else it is kept only for the window's timeline
            provisional INTEGER NOT NULL,  -- from visits that have yet to settle
            lead INTEGER NOT NULL DEFAULT 0, shared INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX provisional_evidence ON evidence (provisional) WHERE provisional;
        CREATE INDEX evidence_by_site ON evidence (site);
        CREATE INDEX evidence_by_time ON evidence (trigger_start);
        CREATE TABLE proposals (  -- derived from the evidence; `proposal` is JSON
            target TEXT PRIMARY KEY, site INTEGER NOT NULL, confidence REAL NOT NULL, proposal TEXT NOT NULL
        )""",
    migrations=(state_1_to_2,),
    journal="WAL",
    if_damaged="Restore it from a backup, or move it aside to start afresh; decisions.db keeps your decisions.",
)


# How the page cache grows.
_DESTINATIONS_A_STEP, _KILOBYTES_A_STEP, _MOST_STEPS = 125_000, 16_000, 8

# For `WHERE id IN {EACH}`, with `as_json(values)` as its parameter: one statement however many values there are.
EACH = "(SELECT value FROM json_each(?))"


def as_json(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


class State(Database):
    def __init__(self, folder: Path, write: bool) -> None:
        super().__init__(folder, FORMAT, write)

    def note(self, name: str, default: Any = None) -> Any:
        row = self.sql.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def notes(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.sql.execute("SELECT name, value FROM notes")}

    def set_note(self, name: str, value: Any) -> None:
        self.sql.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))

    def fit_cache(self) -> None:
        """New names land all over their indexes, so with a fixed cache each would cost more than the last."""
        sql = "SELECT coalesce((SELECT max(id) FROM destinations) - (SELECT min(id) FROM destinations), 0)"
        steps = self.sql.execute(sql).fetchone()[0] // _DESTINATIONS_A_STEP
        wanted = -_KILOBYTES_A_STEP * min(max(steps, 1), _MOST_STEPS)
        if self.sql.execute("PRAGMA cache_size").fetchone() != (wanted,):  # setting it recompiles every statement
            self.sql.execute(f"PRAGMA cache_size = {wanted}")

    def rebuild(self) -> None:
        """SQLite leaves stray copies of rows as it moves them between pages, and only this removes those."""
        with self.explained():
            try:
                self.sql.executescript("PRAGMA temp_store = FILE; VACUUM")
            finally:
                self.sql.execute("PRAGMA temp_store = MEMORY")

    def counts(self) -> dict[str, int]:
        return dict(self.sql.execute("SELECT name, value FROM counts"))

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self.sql.executemany(
            "INSERT INTO counts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
            counts.items(),
        )


@contextmanager
def reading(state_dir: Path) -> Iterator[State | None]:
    """Gives one consistent view of the state, whatever the daemon does meanwhile, or None if there is no state yet."""
    try:
        (state_dir / FORMAT.file_name).stat()
    except FileNotFoundError:
        yield None
        return
    except OSError:
        pass  # opening it says why
    with closing(State(state_dir, write=False)) as state, state.transaction("DEFERRED"):
        yield state


def read_bookmarks(state: State) -> list[dict[str, Any]]:
    """Returns the fields of each bookmark, the one that moved last coming last."""
    with state.explained():
        return [json.loads(text) for (text,) in state.sql.execute("SELECT bookmark FROM bookmarks ORDER BY rowid")]


def save_bookmarks(state: State, bookmarks: Iterable[dict[str, Any]]) -> None:
    state.sql.executemany("REPLACE INTO bookmarks VALUES (?, ?)", [(one["id"], json.dumps(one)) for one in bookmarks])
