import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from proxywatch.base.errors import ProxywatchError
from proxywatch.store import backups
from proxywatch.store import decisions as module
from proxywatch.store.decisions import (
    Decision,
    count_decisions,
    decision_history,
    read_history,
    record_decisions,
    reword_reasons,
    safeguard,
)

ONE, TWO, THREE = (Decision(f"{name}.example", "approved", None, "admin", 1.0, "asha asked") for name in "abc")


@pytest.fixture
def file(tmp_path):
    record_decisions(tmp_path, [ONE])
    record_decisions(tmp_path, [TWO])
    return tmp_path / "decisions.db"


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute(statement)


def backups_in(folder):
    return sorted(folder.glob("*backup-*"))


MISHAPS = {
    "deleted": (lambda path: path.unlink(), "missing"),
    "emptied": (lambda path: path.write_bytes(b""), "damaged"),
    "cut short": (lambda path: os.truncate(path, 3000), "damaged"),
    "replaced": (lambda path: path.write_text("junk\n" * 999), "damaged"),
    "no rows": (lambda path: run_sql(path, "DELETE FROM decisions"), "empty"),
    "no table": (lambda path: run_sql(path, "DROP TABLE decisions"), "damaged"),
    "garbled": (lambda path: path.write_bytes(path.read_bytes().replace(b"a.example", b"\xff" * 9)), "damaged"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_lost_decisions_stay_in_force_and_take_no_more_until_restored_as_the_message_says(tmp_path, file, mishap):
    damage, cause = MISHAPS[mishap]
    damage(file)
    decisions, problem = read_history(tmp_path)
    assert (decisions, count_decisions(tmp_path)) == ([ONE, TWO], 2)
    assert re.match(f"{file} is .*{cause}", problem)
    with pytest.raises(ProxywatchError, match=cause):
        record_decisions(tmp_path, [THREE])

    subprocess.run(re.search("`(.+)`", problem)[1], shell=True, check=True)
    record_decisions(tmp_path, [THREE])
    assert read_history(tmp_path) == ([ONE, TWO, THREE], None)


def test_locked_decisions_are_read_from_the_backup(tmp_path, file, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE_WITH_A_BACKUP", 0.01)
    with closing(sqlite3.connect(file)) as sql:
        sql.execute("BEGIN EXCLUSIVE")
        decisions, problem = read_history(tmp_path)
    assert (decisions, f"cannot read {file}: database is locked" in problem) == ([ONE, TWO], True)


def test_write_that_was_killed_is_taken_back(tmp_path, file):
    script = """
import os, sqlite3, sys
sql = sqlite3.connect(sys.argv[1])
sql.execute("PRAGMA cache_size = 1")
sql.execute("UPDATE decisions SET why = zeroblob(500000)")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, file], check=True)
    assert (tmp_path / "decisions.db-journal").exists()
    assert read_history(tmp_path) == ([ONE, TWO], None)


def test_one_backup_is_kept_for_each_of_the_last_days_whatever_their_dates(tmp_path, file, monkeypatch):
    assert len(backups_in(tmp_path)) == 1
    monkeypatch.setattr(backups, "KEPT", 2)
    for day in ("2036-01-01", "2001-01-01"):
        monkeypatch.setattr(time, "strftime", lambda *_, day=day: day)
        record_decisions(tmp_path, [THREE])
    names = [path.name for path in backups_in(tmp_path)]
    assert names == ["backup-decisions.00002.2036-01-01.db", "backup-decisions.00003.2001-01-01.db"]

    file.unlink()
    assert len(decision_history(tmp_path)) == 4
    backups_in(tmp_path)[-1].write_text("junk")
    assert len(decision_history(tmp_path)) == 3


def test_an_older_file_that_is_put_back_overwrites_no_backup(tmp_path, file):
    (fuller,) = backups_in(tmp_path)
    before = fuller.read_bytes()
    run_sql(file, "DELETE FROM decisions WHERE id = 2")
    assert safeguard(tmp_path, [ONE, TWO]) == ([ONE], None)
    assert (len(backups_in(tmp_path)), fuller.read_bytes()) == (2, before)


def test_file_that_has_no_backup_is_given_one(tmp_path, file):
    backups_in(tmp_path)[0].unlink()
    (obstacle := tmp_path / ".backup-decisions.draft").mkdir()
    decisions, problem = safeguard(tmp_path, [])
    assert (decisions, "cannot write a backup" in problem) == ([ONE, TWO], True)
    obstacle.rmdir()
    assert safeguard(tmp_path, []).problem is None
    file.unlink()
    assert decision_history(tmp_path) == [ONE, TWO]


def test_with_no_backup_damage_is_an_error_unless_the_decisions_are_remembered(tmp_path, file):
    backups_in(tmp_path)[0].unlink()
    file.write_text("junk")
    with pytest.raises(ProxywatchError, match="No backup of it can be read"):
        decision_history(tmp_path)
    assert safeguard(tmp_path, [ONE, TWO]).decisions == decision_history(tmp_path) == [ONE, TWO]


def test_name_is_erased_from_backups_too(tmp_path, file):
    shutil.copy(file, tmp_path / ".backup-decisions.draft")
    reword_reasons(tmp_path, lambda text: text.replace("asha", "someone"))
    assert [b"asha" in path.read_bytes() for path in (file, *backups_in(tmp_path))] == [False] * 3
