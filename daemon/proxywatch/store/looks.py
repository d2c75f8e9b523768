"""The record of looks: which account of the console was shown whom, where and when."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from proxywatch.store.database import Database, DatabaseFormat

FORMAT = DatabaseFormat(
    "looks.db",
    schema="""
        CREATE TABLE looks (  -- `people` is JSON: an address and a user for each, '' for none, and both '' if forgotten
            id INTEGER PRIMARY KEY, at REAL NOT NULL, account TEXT NOT NULL, page TEXT NOT NULL, people TEXT NOT NULL
        )""",
    migrations=(),
    journal="DELETE",
    if_damaged="Restore it from a backup, or move it aside to start a new record.",
)


class Look(NamedTuple):
    at: float  # by the wall clock, in seconds since 1970
    account: str
    page: str
    people: list[tuple[str, str]]


def record_look(state_dir: Path, look: Look) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        database.sql.execute("INSERT INTO looks VALUES (NULL, ?, ?, ?, ?)", (*look[:3], json.dumps(look.people)))


def read_looks(state_dir: Path, most: int = -1, skip: int = 0) -> list[Look]:
    """Returns the latest first."""
    if not (state_dir / FORMAT.file_name).exists():
        return []
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        sql = "SELECT at, account, page, people FROM looks ORDER BY id DESC LIMIT ? OFFSET ?"
        return [
            Look(at, account, page, [(address, user) for address, user in json.loads(people)])
            for at, account, page, people in database.sql.execute(sql, (most, skip))
        ]


def expire_looks(state_dir: Path, before: float) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction(), database.shredding():
        database.sql.execute("DELETE FROM looks WHERE at < ?", (before,))


def erase_from_looks(state_dir: Path, is_theirs: Callable[[str, str], bool]) -> None:
    """The look itself stays on record."""

    def without(people: str) -> str:
        return json.dumps([("", "") if is_theirs(*one) else one for one in json.loads(people)])

    if (state_dir / FORMAT.file_name).exists():
        with closing(Database(state_dir, FORMAT, write=True)) as database, database.explained():
            database.sql.create_function("without_them", 1, without)
            database.sql.execute("UPDATE looks SET people = without_them(people)")
            database.sql.execute("VACUUM")
