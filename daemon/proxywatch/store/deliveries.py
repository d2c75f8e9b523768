"""How far each target of notifications has got.

These cursors have a file of their own, so that sending never takes the state's write lock from the daemon.
"""

from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path

from proxywatch.store.database import Database, DatabaseFormat
from proxywatch.store.state import EACH, as_json

FORMAT = DatabaseFormat(
    "notify.db",
    schema="""
        CREATE TABLE deliveries (  -- `target` is a digest of the URL
            target TEXT PRIMARY KEY, number INTEGER NOT NULL, digest_at REAL NOT NULL, sent_at REAL,
            failing_since REAL, error TEXT
        ) WITHOUT ROWID""",
    migrations=(),
    journal="DELETE",
    if_damaged="Delete it: each target is then sent the last day's urgent alerts again.",
)


@dataclass(frozen=True)
class Delivery:
    """Times are by the wall clock, in seconds since 1970."""

    number: int  # of the last alert that was sent or passed over
    digest_at: float  # when the last digest was sent, or else when the target was added
    sent_at: float | None = None  # the last message of any kind
    failing_since: float | None = None
    error: str | None = None


def read_deliveries(state_dir: Path) -> dict[str, Delivery]:
    if not (state_dir / FORMAT.file_name).exists():
        return {}
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        return {target: Delivery(*row) for target, *row in database.sql.execute("SELECT * FROM deliveries")}


def save_deliveries(state_dir: Path, deliveries: dict[str, Delivery], dropping: tuple[str, ...] = ()) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        database.sql.execute(f"DELETE FROM deliveries WHERE target IN {EACH}", (as_json(dropping),))
        rows = [(target, *astuple(delivery)) for target, delivery in deliveries.items()]
        database.sql.executemany("REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?)", rows)
