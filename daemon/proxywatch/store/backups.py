"""Copies of a small database: one for each of the last days on which it changed."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.files import make_folder
from proxywatch.store.database import Database, DatabaseFormat

KEPT = 14


class Backups:
    """Named as in `backup-decisions.00012.2026-09-08.db`. The number orders them, since a clock may be wrong."""

    def __init__(self, state_dir: Path, format: DatabaseFormat) -> None:
        self._folder = state_dir
        self._stem = f"backup-{Path(format.file_name).stem}"
        self._draft = self._folder / f".{self._stem}.draft"
        self._format = replace(format, file_name=self._draft.name)

    def newest_first(self) -> list[Path]:
        try:
            return sorted(self._folder.glob(f"{self._stem}.{'[0-9]' * 5}.*.db"), reverse=True)
        except OSError:  # a state folder that is closed to this user, which opening the database tells
            return []

    def every_file(self) -> list[Path]:
        """With the draft that a killed process may have left."""
        return [*self.newest_first(), self._draft]

    @contextmanager
    def adding(self, supersedes_latest: bool) -> Iterator[sqlite3.Connection]:
        """Gives an empty database to fill. It takes the place of today's only if it has all that that one has."""
        try:
            with ExitStack() as stack:
                make_folder(self._folder)
                stack.callback(os.close, folder := os.open(self._folder, os.O_RDONLY))
                fcntl.flock(folder, fcntl.LOCK_EX)
                self._draft.unlink(missing_ok=True)
                with closing(Database(self._folder, self._format, write=True)) as database, database.transaction():
                    yield database.sql
                self._draft.replace(self._next_path(supersedes_latest))
                os.fsync(folder)
                for old in self.newest_first()[KEPT:]:
                    old.unlink()
        except OSError as error:
            raise ProxywatchError(f"cannot write a backup in {self._folder}: {error.strerror}") from None

    def _next_path(self, supersedes_latest: bool) -> Path:
        today, number = time.strftime("%Y-%m-%d", time.gmtime()), 1
        if existing := self.newest_first():
            _, last, day, *_ = existing[0].name.split(".")
            number = int(last) + (day != today or not supersedes_latest)
        return self._folder / f"{self._stem}.{number:05}.{today}.db"
