import sqlite3
import time
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from structlog.testing import capture_logs

from proxywatch.alerts.behaviour.calls import CALL
from proxywatch.engine import engine as engine_module
from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import Engine
from proxywatch.service.expiry import Expiry
from proxywatch.store.database import CannotWriteError
from proxywatch.store.state import State
from proxywatch.visits.recent import RECORD
from tests.engine.test_engine import batch_of
from tests.support.deployment import Deployment, eventually
from tests.support.lines import MIDNIGHT, later, tmg

HOUR, DAY = 3600, 86_400
YEAR = 365 * DAY


class Running:
    """An engine under a real time that the test moves, in seconds after MIDNIGHT."""

    def __init__(self, folder, monkeypatch, retention):
        self.school, self.real_time = Deployment(folder, retention=retention), 0
        monkeypatch.setattr(engine_module, "time", SimpleNamespace(time=lambda: MIDNIGHT + self.real_time))
        self.state = State(self.school.config.state_dir, write=True)
        self.engine = Engine(self.state, Criteria.load(self.school.config))

    def read(self, lines, at=None):
        self.real_time = self.real_time if at is None else at
        self.engine.process(batch_of(lines))
        self.engine.deliver()

    def wait_until(self, at):
        self.real_time = at
        self.engine.expire()
        self.engine.rebuild_after_expiry()

    def holds(self, text):
        """In any file of the state, while that is open."""
        return any(text.encode() in path.read_bytes() for path in self.school.config.state_dir.iterdir())

    def column(self, name, table):
        return [value for (value,) in self.state.sql.execute(f"SELECT {name} FROM {table}")]


@pytest.fixture
def running(tmp_path, monkeypatch):
    started = []

    def start(retention="10d"):
        started.append(Running(tmp_path / str(len(started)), monkeypatch, retention))
        return started[-1]

    yield start
    for one in started:
        one.state.close()


def leaver(at):
    """An alert, a held repeat, a window, a hit that waits, calls and a load."""
    who = "10.7.7.7", "leaver"
    hosts = ["mp3fine.example", "mp3fine.example", "mp3fine2.example"]
    return [
        *(tmg(at + 20 * place, host, *who) for place, host in enumerate(hosts)),
        tmg(at + 70, "box.example", *who, upload=9_000_000),
    ]


@pytest.mark.parametrize("behind", [0, YEAR], ids=["live", "old logs"])
def test_silent_log_keeps_a_person_for_the_retention_and_not_a_day_longer(running, behind):
    one = running()
    one.read(leaver(-behind), at=70)
    one.engine.propose()
    one.wait_until(10 * DAY - 1)
    assert one.holds("leaver") and one.column("client", "machines") and one.column("client", "evidence")
    one.engine = Engine(one.state, one.engine.criteria)
    one.wait_until(11 * DAY)
    assert not (one.holds("leaver") or one.holds("10.7.7.7"))
    visits = np.frombuffer(b"".join(one.column("visits", "recent")), RECORD)
    assert (len(visits), visits["client"].any(), visits["site"].any()) == (4, False, False)
    one.engine.propose()
    assert (one.school.proposals(), one.column("client", "evidence")) == ({}, [])
    one.read(leaver(11 * DAY - behind))
    assert len(one.school.alerts()) == 2


def test_quiet_log_expires_on_time_even_from_a_machine_that_is_still_in_use(running):
    one = running("2d")
    one.read(leaver(0), at=70)
    for at in range(DAY // 2, 3 * DAY + 1, DAY // 2):
        one.read([tmg(at, f"odd{at}.example", "10.7.7.7")], at)
        one.wait_until(at)
    (calls,) = one.column("calls", "machines")
    assert np.frombuffer(calls, CALL)["start"].min() // 1000 in (MIDNIGHT + DAY // 2, MIDNIGHT + DAY)
    assert (one.holds("leaver"), one.column("tallies", "machines")) == (False, ["{}"])


def test_visits_settle_before_a_short_retention_takes_them(running):
    one = running("2d")
    one.read([line for half_day in range(6) for line in later(half_day * DAY // 2)], at=YEAR)
    assert sum(one.column("requests", "sites")) >= 9


def test_no_stray_copy_of_a_row_is_left_in_a_page(running):
    one = running()
    one.read(leaver(0))
    one.state.sql.execute("PRAGMA secure_delete = OFF")
    one.state.sql.execute("INSERT INTO waiting VALUES (9, 0, '', ?, 0)", ("leftover" * 20_000,))
    one.state.sql.execute("DELETE FROM waiting")
    one.wait_until(DAY)
    assert one.holds("leftover")
    one.wait_until(11 * DAY)
    assert not one.holds("leftover")


def test_rebuild_that_fails_is_logged_and_tried_again_without_stopping_the_daemon(running):
    one, now = running(), [0]
    one.read(leaver(0))
    one.real_time, expiry = 11 * DAY, Expiry(one.engine, lambda: now[0])
    with patch.object(State, "rebuild", side_effect=CannotWriteError("disk is full")), capture_logs() as logged:
        for now[0] in (10, 20):
            expiry.attend()
    assert ([line["error"] for line in logged], one.column("user", "clients")) == (["disk is full"], [])
    now[0] += HOUR
    expiry.attend()
    assert one.state.note("needs_rebuilding") is False


def test_reader_delays_the_emptying_of_the_write_ahead_log_and_nothing_else(running):
    one = running()
    one.read(leaver(0))
    with closing(sqlite3.connect(one.state.path)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM clients").fetchall()
        one.wait_until(11 * DAY)
        assert (one.column("user", "clients"), one.holds("leaver")) == ([], True)
    one.wait_until(11 * DAY + 5)
    assert not one.holds("leaver")


@pytest.mark.parametrize("days", [8, 100, 3650, -3650])
def test_case_22_ten_misdated_lines_expire_nothing(running, days):
    one = running("2d")
    one.read([*leaver(0), *later(100, 30), *later(days * DAY, 10)], at=YEAR)
    one.wait_until(YEAR + HOUR)
    one.engine.propose()
    assert one.column("user", "alerts") == ["leaver"]
    assert list(one.school.proposals()) == ["mp3fine2.example"]


@pytest.mark.parametrize("first", [True, False], ids=["first lines", "later lines"])
@pytest.mark.parametrize("silent", [True, False], ids=["silent", "replayed"])
def test_case_22_what_is_dated_years_ahead_expires_by_when_it_was_read(running, first, silent):
    one, misdated = running("3d"), [*leaver(10 * YEAR), *later(10 * YEAR, 6)]
    one.read([*later(0, 30 * (not first)), *misdated, *later(100, 30)], at=30 * DAY)
    one.wait_until(30 * DAY + 5 * silent)
    assert one.holds("leaver")
    if silent:
        one.wait_until(34 * DAY)
    else:
        one.read([line for day in range(1, 5) for line in later(day * DAY)])
    assert not (one.holds("leaver") or one.holds("10.7.7.7"))
    assert silent or max(one.column("last_seen", "clients")) < (MIDNIGHT + 5 * DAY) * 1000


def test_case_22_log_that_is_years_ahead_throughout_expires_by_real_time(running):
    one = running()
    one.read(leaver(10 * YEAR))
    for at, is_kept in ((0, True), (9 * DAY, True), (11 * DAY, False)):
        one.wait_until(at)
        assert one.holds("leaver") == is_kept


def test_case_22_misdated_first_lines_do_not_start_the_history_or_keep_visits_from_settling(running):
    one = running("90d")
    one.read(
        [*later(10 * YEAR, 10), *later(0, 30), *(line for day in (8, 16, 24) for line in later(day * DAY))], at=YEAR
    )
    assert (one.state.note("history_start"), one.state.note("settled")) == (MIDNIGHT * 1000, 1)


def test_expiry_falls_on_the_same_line_however_they_are_cut(running):
    lines = [tmg(hour * HOUR, f"site{hour % 7}.example", f"10.0.0.{hour // 9}") for hour in range(0, 96, 2)]
    outcomes = []
    for cuts in ([], [7, 31, 33, 41]):
        one = running("2d")
        for first, end in pairwise([0, *cuts, len(lines)]):
            one.read(lines[first:end], at=YEAR)
        outcomes.append((one.column("first_seen", "destinations"), one.column("address", "clients")))
    assert outcomes[0] == outcomes[1]
    assert "10.0.0.0" not in outcomes[0][1]


def test_daemon_expires_with_no_line_to_read(school, monkeypatch):
    monkeypatch.setattr(engine_module, "time", SimpleNamespace(time=lambda: time.time() - 91 * DAY))
    school.replay(leaver(-YEAR))
    files = school.config.state_dir
    assert b"leaver" in (files / "state.db").read_bytes()
    with school.running():
        eventually(lambda: not any(b"leaver" in path.read_bytes() for path in files.glob("state.db*")))
