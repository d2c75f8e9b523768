"""The admin's verdicts on targets: the one part of a state that no replay can rebuild.

They have a file of their own, so that reviewing never waits for the daemon and a damaged state doesn't take them along.
Each change is backed up. While the file is lost, damaged or locked, readers get the latest backup, writers an error.
"""

import shlex
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from proxywatch.base.errors import ProxywatchError
from proxywatch.store.backups import Backups
from proxywatch.store.database import PATIENCE, Database, DatabaseFormat

FORMAT = DatabaseFormat(
    "decisions.db",
    schema="""
        CREATE TABLE decisions (  -- only ever added to
            id INTEGER PRIMARY KEY, target TEXT NOT NULL, verdict TEXT NOT NULL, category TEXT,
            who TEXT NOT NULL, at REAL NOT NULL, why TEXT, until REAL, hosts TEXT NOT NULL, grounds TEXT
        )""",
    migrations=(),
    journal="DELETE",
    if_damaged="It holds your approvals and rejections.",
)
_PATIENCE_WITH_A_BACKUP = 0.5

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


class History(NamedTuple):
    decisions: list[Decision]  # all that were made, in order
    problem: str | None = None  # why they are not from the file itself, or have no backup

    def in_force(self) -> list[Decision]:
        """An allowance lies over a target's approval or rejection, and comes after it."""
        verdicts: dict[str, Decision] = {}
        allowances: dict[str, Decision] = {}
        for decision in self.decisions:
            if decision.verdict != "undone":
                (allowances if decision.verdict == "allowed" else verdicts)[decision.target] = decision
            elif not (allowance := allowances.pop(decision.target, None)) or not allowance.lasts_past(decision.at):
                verdicts.pop(decision.target, None)
        now = time.time()
        return [*verdicts.values(), *(allowance for allowance in allowances.values() if allowance.lasts_past(now))]


def read_history(state_dir: Path) -> History:
    """Never fails: it gives the last good decisions, or none, with the cause."""
    path, backups = state_dir / FORMAT.file_name, Backups(state_dir, FORMAT)
    try:
        if decisions := _read(path, _PATIENCE_WITH_A_BACKUP if backups.newest_first() else PATIENCE):
            return History(decisions)
        cause = None
    except ProxywatchError as error:
        cause = str(error).rstrip(".")
    for backup in backups.newest_first():
        with suppress(ProxywatchError):
            if decisions := _read(backup):
                restore = shlex.join(["cp", "-p", str(backup), str(path)])
                return History(
                    decisions,
                    f"{cause or f'{path} is missing or empty'}. The last good decisions stay in force, and no more "
                    f"can be made. If the file can't be mended, restore it with `{restore}`",
                )
    return History([], cause and f"{cause}. No backup of it can be read: restore one, or try `sqlite3 FILE .recover`")


def decision_history(state_dir: Path) -> list[Decision]:
    history = read_history(state_dir)
    if history.problem and not history.decisions:
        raise ProxywatchError(history.problem)
    return history.decisions


def read_decisions(state_dir: Path) -> list[Decision]:
    """Returns the decisions in force."""
    return History(decision_history(state_dir)).in_force()


def count_decisions(state_dir: Path) -> int:
    """The console asks for each page, so a file that is well is only counted."""
    with suppress(ProxywatchError), _reading(state_dir / FORMAT.file_name, _PATIENCE_WITH_A_BACKUP) as sql:
        if count := sql.execute("SELECT count(*) FROM decisions").fetchone()[0]:
            return int(count)
    return len(decision_history(state_dir))


def approvals(decisions: list[Decision]) -> dict[str, str]:
    """Returns the category of each approved target."""
    return {one.target: one.category or "approved" for one in decisions if one.verdict == "approved"}


def allowed_targets(decisions: Iterable[Decision]) -> list[str]:
    return [one.target for one in decisions if one.verdict == "allowed"]


def record_decisions(state_dir: Path, decisions: list[Decision]) -> None:
    # A new file in the place of a lost one would hold only these.
    if problem := read_history(state_dir).problem:
        raise ProxywatchError(problem)
    _add(state_dir, decisions)


def _add(state_dir: Path, decisions: list[Decision]) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        _insert(database.sql, decisions)
        # Before the commit, so that no decision is without a backup, and backups are made in the order of changes.
        _back_up(state_dir, _select(database.sql))


def safeguard(state_dir: Path, remembered: list[Decision]) -> History:
    """Reads the history and sees that it has a backup. What the daemon remembers serves if the disk has lost it."""
    history = read_history(state_dir)
    try:
        if history.decisions and not history.problem:
            if history.decisions != _latest_backup(state_dir):
                _add(state_dir, [])
        elif len(remembered) > len(history.decisions):
            history = History(remembered)
            _back_up(state_dir, remembered)
            history = read_history(state_dir)
    except ProxywatchError as error:
        return History(history.decisions, f"the decisions have no backup: {error}")
    return history


def reword_reasons(state_dir: Path, reword: Callable[[str], str]) -> None:
    """The one change that is ever made to a decision: `forget` takes a name out of its reason, in backups too."""
    for path in (state_dir / FORMAT.file_name, *Backups(state_dir, FORMAT).every_file()):
        if path.exists():
            format = replace(FORMAT, file_name=path.name)
            with closing(Database(path.parent, format, write=True)) as database, database.explained():
                database.sql.create_function("reword", 1, lambda text: text and reword(text))
                database.sql.execute("UPDATE decisions SET why = reword(why), grounds = reword(grounds)")
                database.sql.execute("VACUUM")


def _back_up(state_dir: Path, decisions: list[Decision]) -> None:
    latest = _latest_backup(state_dir)
    if decisions != latest:
        supersedes_latest = bool(latest) and decisions[: len(latest)] == latest
        with Backups(state_dir, FORMAT).adding(supersedes_latest) as sql:
            _insert(sql, decisions)


def _latest_backup(state_dir: Path) -> list[Decision]:
    """Gives none if it can't be read."""
    with suppress(ProxywatchError):
        if backups := Backups(state_dir, FORMAT).newest_first():
            return _read(backups[0])
    return []


def _read(path: Path, patience: float = PATIENCE) -> list[Decision]:
    try:
        path.stat()
    except FileNotFoundError:
        return []
    except OSError:
        pass  # opening it says why
    with _reading(path, patience) as sql:
        return _select(sql)


@contextmanager
def _reading(path: Path, patience: float = PATIENCE) -> Iterator[sqlite3.Connection]:
    format = replace(FORMAT, file_name=path.name)
    try:
        with closing(Database(path.parent, format, False, patience)) as database, database.explained():
            yield database.sql
    except sqlite3.DatabaseError:  # such as text that is no longer UTF-8, or another program's tables
        raise ProxywatchError(f"{path} is damaged (its table can't be read)") from None


def _select(sql: sqlite3.Connection) -> list[Decision]:
    return [Decision(*row[1:]) for row in sql.execute("SELECT * FROM decisions ORDER BY id")]


def _insert(sql: sqlite3.Connection, decisions: list[Decision]) -> None:
    rows = ([*vars(decision).values()] for decision in decisions)
    sql.executemany("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
