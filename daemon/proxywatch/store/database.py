"""Opens the SQLite files of a state: creates them whole, migrates older ones, and names what is wrong with others."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.files import create_private, make_folder

PATIENCE = 10.0  # seconds to wait for another process's lock
_CHECKED_WHOLE_UP_TO = 512 << 20  # past this a check would delay the start by many seconds
_WRITING = """
    PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000;
    PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432"""
_PASSING = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY}
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class CannotWriteError(ProxywatchError):
    """The disk is full or failing. Nothing was changed, so the same work can be tried again."""


Migration = Callable[[sqlite3.Connection], None]


@dataclass(frozen=True)
class DatabaseFormat:
    file_name: str
    schema: str
    migrations: tuple[Migration, ...]  # the first takes version 1 to 2, and so on
    journal: str
    if_damaged: str  # what the admin should do

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


class Database:
    def __init__(self, folder: Path, format: DatabaseFormat, write: bool, patience: float = PATIENCE) -> None:
        self.path = folder / format.file_name
        self._format = format
        self._verb = "write" if write else "read"
        self._patience = patience
        with self.explained():
            if write and not self.path.exists():
                self._create()
            # Checked over a read-only connection, since closing any other kind writes to the file.
            self.sql = self._connect("ro")
            try:
                is_old = self._check(thoroughly=write) < format.version
                if write:
                    self._switch_to(self._connect("rw"))
                    self.sql.executescript(_WRITING)
                elif is_old:
                    # An older daemon may still be writing the file, so a reader migrates a temporary copy.
                    self.sql.backup(copy := sqlite3.connect("", isolation_level=None))
                    self._switch_to(copy)
                if is_old:
                    self._migrate()
            except BaseException:
                self.sql.close()
                raise

    def _switch_to(self, connection: sqlite3.Connection) -> None:
        self.sql.close()
        self.sql = connection

    def _migrate(self) -> None:
        """All steps and the new version commit together, so a kill leaves the old file as it was."""
        with self.transaction(), self.shredding():
            (version,) = self.sql.execute("PRAGMA user_version").fetchone()
            for migration in self._format.migrations[version - 1 :]:
                migration(self.sql)
            self.sql.execute(f"PRAGMA user_version = {self._format.version}")

    def _connect(self, mode: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode={mode}", timeout=self._patience, isolation_level=None, uri=True
        )

    def _create(self) -> None:
        """Builds the file under another name, so that one which is empty or lacks its tables is surely damaged."""
        make_folder(self.path.parent)
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        draft.unlink(missing_ok=True)
        try:
            os.close(create_private(draft))
            with closing(sqlite3.connect(draft)) as sql:
                sql.executescript(f"BEGIN; {self._format.schema}; PRAGMA user_version = {self._format.version}; COMMIT")
                sql.execute(f"PRAGMA journal_mode = {self._format.journal}")
            if not self.path.exists():
                for leftover in ("-wal", "-shm", "-journal"):  # of a file that was moved aside
                    Path(f"{self.path}{leftover}").unlink(missing_ok=True)
                draft.rename(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _check(self, thoroughly: bool) -> int:
        """Returns the version."""
        size = self.path.stat().st_size
        # SQLite would take an empty file for a new database, and discard its journal.
        version = self._read_version() if size else 0
        if version > self._format.version:
            raise ProxywatchError(
                f"{self.path} has format version {version}, from a newer proxywatch; "
                f"this one reads up to {self._format.version}. Upgrade proxywatch."
            )
        if version < 1:
            raise self._damaged("it is empty, or not proxywatch's")
        if (
            thoroughly
            and size <= _CHECKED_WHOLE_UP_TO
            and self.sql.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok"
        ):
            raise self._damaged("it fails SQLite's check")
        return version

    def _read_version(self) -> int:
        try:
            return int(self.sql.execute("PRAGMA user_version").fetchone()[0])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
        # A writer was killed in mid-commit, and only a connection that may write can take its work back.
        with closing(self._connect("rw")) as sql:
            return int(sql.execute("PRAGMA user_version").fetchone()[0])

    def _damaged(self, cause: object) -> ProxywatchError:
        return ProxywatchError(f"{self.path} is damaged ({cause}) and was left as it is. {self._format.if_damaged}")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ProxywatchError(f"cannot use the state in {self.path.parent}: {error.strerror}") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                raise self._damaged(error) from None
            if code in _PASSING:
                raise CannotWriteError(f"cannot {self._verb} {self.path}: {error}") from None
            if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise ProxywatchError(f"cannot use {self.path}: {error}; run as its owner, or with sudo") from None
            raise

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        with self.explained():
            self.sql.execute(f"BEGIN {mode}")
            try:
                yield
                self.sql.commit()
            except BaseException:
                self.sql.rollback()
                raise

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Within a transaction: whatever is written in this block is undone at its end. An error undoes all of it."""
        self.sql.execute("SAVEPOINT scratch")
        yield
        self.sql.execute("ROLLBACK TO scratch")

    @contextmanager
    def shredding(self) -> Iterator[None]:
        """Whatever is deleted in this block is overwritten, even where that costs a write."""
        self.sql.execute("PRAGMA secure_delete = ON")
        yield
        self.sql.execute("PRAGMA secure_delete = FAST")

    def close(self) -> None:
        self.sql.close()
