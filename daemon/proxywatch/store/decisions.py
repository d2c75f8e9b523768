"""The admin's verdicts on targets: the one part of a state that no replay can rebuild.

They have a file of their own, so that reviewing never waits for the daemon and a damaged state doesn't take them along.
"""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from proxywatch.store.database import Database, DatabaseFormat

FORMAT = DatabaseFormat(
    "decisions.db",
    schema="""
        CREATE TABLE decisions (  -- only ever added to
            id INTEGER PRIMARY KEY, target TEXT NOT NULL, verdict TEXT NOT NULL, category TEXT,
            who TEXT NOT NULL, at REAL NOT NULL, why TEXT, until REAL, hosts TEXT NOT NULL, grounds TEXT
        )""",
    migrations=(),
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
    # From its proposal, which goes once it is decided: the hosts that were seen, with spaces between, and the reason.
    hosts: str = ""
    grounds: str | None = None

    def lasts_past(self, moment: float) -> bool:
        return self.until is None or self.until > moment


def record_decisions(state_dir: Path, decisions: list[Decision]) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        sql = "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        database.sql.executemany(sql, map(astuple, decisions))


def reword_reasons(state_dir: Path, reword: Callable[[str], str]) -> None:
    """The one change that is ever made to a decision: `forget` takes a name out of its reason."""
    if (state_dir / FORMAT.file_name).exists():
        with closing(Database(state_dir, FORMAT, write=True)) as database, database.explained():
            database.sql.create_function("reword", 1, lambda text: text and reword(text))
            database.sql.execute("UPDATE decisions SET why = reword(why), grounds = reword(grounds)")
            database.sql.execute("VACUUM")


def decision_history(state_dir: Path) -> list[Decision]:
    if not (state_dir / FORMAT.file_name).exists():
        return []
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        return [Decision(*row[1:]) for row in database.sql.execute("SELECT * FROM decisions ORDER BY id")]


def count_decisions(state_dir: Path) -> int:
    if not (state_dir / FORMAT.file_name).exists():
        return 0
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        return int(database.sql.execute("SELECT count(*) FROM decisions").fetchone()[0])


def approvals(decisions: list[Decision]) -> dict[str, str]:
    """Returns the category of each approved target."""
    return {one.target: one.category or "approved" for one in decisions if one.verdict == "approved"}


def read_decisions(state_dir: Path) -> list[Decision]:
    """Returns the decisions in force. An allowance lies over a target's approval or rejection, and comes after it."""
    verdicts: dict[str, Decision] = {}
    allowances: dict[str, Decision] = {}
    for decision in decision_history(state_dir):
        if decision.verdict != "undone":
            (allowances if decision.verdict == "allowed" else verdicts)[decision.target] = decision
        elif not (allowance := allowances.pop(decision.target, None)) or not allowance.lasts_past(decision.at):
            verdicts.pop(decision.target, None)
    now = time.time()
    return [*verdicts.values(), *(allowance for allowance in allowances.values() if allowance.lasts_past(now))]
