"""The console's accounts."""

from contextlib import closing
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Literal

from proxywatch.store.database import Database, DatabaseFormat

FORMAT = DatabaseFormat(
    "accounts.db",
    schema="""
        CREATE TABLE accounts (
            name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT NOT NULL, added REAL NOT NULL
        ) WITHOUT ROWID""",
    migrations=(),
    journal="DELETE",
    if_damaged="Restore it from a backup, or delete it and add the accounts again.",
)

Role = Literal["reviewer", "admin"]


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str = field(repr=False)
    added: float  # by the wall clock, in seconds since 1970

    @property
    def sees_people(self) -> bool:
        return self.role == "admin"


def read_accounts(state_dir: Path) -> dict[str, Account]:
    try:
        (state_dir / FORMAT.file_name).stat()
    except FileNotFoundError:
        return {}
    with closing(Database(state_dir, FORMAT, write=False)) as database, database.explained():
        return {row[0]: Account(*row) for row in database.sql.execute("SELECT * FROM accounts ORDER BY name")}


def save_account(state_dir: Path, account: Account) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        database.sql.execute("REPLACE INTO accounts VALUES (?, ?, ?, ?)", astuple(account))


def delete_account(state_dir: Path, name: str) -> None:
    with closing(Database(state_dir, FORMAT, write=True)) as database, database.transaction():
        database.sql.execute("DELETE FROM accounts WHERE name = ?", (name,))
