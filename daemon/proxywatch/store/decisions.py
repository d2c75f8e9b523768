"""The admin's verdicts on targets: the one part of a state that no replay can rebuild.

They have a file of their own, so that reviewing never waits for the daemon and a damaged state doesn't take them along.
"""

import time
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from proxywatch.store.database import Database, Format

FORMAT = Format(
    "decisions.db",
    version=1,
    schema="""
        CREATE TABLE decisions (  -- only ever added to; the last row for a target stands
            id INTEGER PRIMARY KEY, target TEXT NOT NULL, verdict TEXT NOT NULL, category TEXT,
            who TEXT NOT NULL, at REAL NOT NULL, why TEXT, until REAL
        )""",
    journal="DELETE",
    if_damaged="It holds your approvals and rejections: restore it from a backup, or try `sqlite3 FILE .recover`.",
)

Verdict = Literal["approved", "rejected", "allowed", "undone"]


@dataclass(frozen=True)
class Decision:
    target: str
    verdict: Verdict
    category: str | None
    who: str
    at: float  # by the wall clock, in seconds since 1970, as is `until`
    why: str | None = None
    until: float | None = None


def record_decisions(state_dir: Path, decisions: list[Decision]) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        database.sql.executemany("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", map(astuple, decisions))


def decision_history(state_dir: Path) -> list[Decision]:
    if not (state_dir / FORMAT.file_name).exists():
        return []
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        return [Decision(*row[1:]) for row in database.sql.execute("SELECT * FROM decisions ORDER BY id")]


def read_decisions(state_dir: Path) -> list[Decision]:
    """Returns the decisions in force."""
    latest = {decision.target: decision for decision in decision_history(state_dir)}
    now = time.time()
    return [last for last in latest.values() if last.verdict != "undone" and (last.until is None or last.until > now)]
