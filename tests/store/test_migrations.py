"""What each released version stored must open, whole. A folder in `released` holds its files and their log."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from proxywatch.base.times import DAY
from proxywatch.lists.last_good import LastGood
from proxywatch.models.model import Model
from proxywatch.review.accounts import authenticate
from proxywatch.store import decisions, state
from proxywatch.store.deliveries import read_deliveries
from proxywatch.store.looks import read_looks
from proxywatch.store.state import State
from tests.support.deployment import Deployment
from tests.support.lines import tmg
from tests.support.models import destinations, request, requests

RELEASED = Path(__file__).with_name("released")
SAMPLES = sorted(RELEASED.iterdir())

# Dies by SIGKILL at one statement of the migration, or just after its last. The cache is so small that pages spill.
KILLED_MIGRATION = """
import dataclasses, os, pathlib, sys
from proxywatch.store import database, state

left = int(sys.argv[2])
def count(_):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
def watched(sql):
    sql.execute("PRAGMA cache_size = 1")
    sql.set_trace_callback(count)
    state.FORMAT.migrations[0](sql)

format = dataclasses.replace(state.FORMAT, migrations=(watched, *state.FORMAT.migrations[1:]))
database.Database(pathlib.Path(sys.argv[1]), format, write=True)
"""


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def sample(request, school):
    school.config.state_dir.mkdir()
    for dump in request.param.glob("*.sql"):
        with stored(school, dump.stem) as sql:
            sql.executescript(dump.read_text())
            sql.execute(f"PRAGMA journal_mode = {'WAL' if dump.stem == 'state' else 'DELETE'}")
    return request.param


def stored(school, name="state"):
    return closing(sqlite3.connect(school.config.state_dir / f"{name}.db", isolation_level=None))


def dump_of(school):
    with stored(school) as sql:
        return [*sql.iterdump(), sql.execute("PRAGMA user_version").fetchone()]


def layout_of(school):
    with stored(school) as sql:
        parts = sql.execute("SELECT type, name FROM sqlite_master ORDER BY name").fetchall()
        return {name: sql.execute(f"PRAGMA {type}_xinfo({name})").fetchall() for type, name in parts}


def migrate(school):
    State(school.config.state_dir, write=True).close()


def test_released_state_keeps_its_decisions_position_and_open_window(school, sample):
    folder = school.config.state_dir
    assert [(one.target, one.verdict, one.why) for one in decisions.read_decisions(folder)] == [
        ("mp3fine1.example", "approved", "a mirror"),
        ("mp3fine2.example", "rejected", None),
        ("library.example", "allowed", None),
    ]
    assert list(school.proposals()) == ["mp3fine3.example"]
    assert school.command("replay", sample / "log.w3c", check=True).stdout.startswith("Read 0 new lines")
    school.replay([tmg(200, "mp3fine4.example", user="asha"), tmg(210, "mp3fine.example", user="asha", denied=True)])
    assert sorted(school.proposals()) == ["mp3fine3.example", "mp3fine4.example"]
    stored_lines = sum(line[0] != "#" for line in (sample / "log.w3c").read_text().splitlines())
    assert (school.alerts(), school.status()["alerts"], school.lines_read()) == ([], 1, stored_lines + 2)


@pytest.mark.parametrize("sample", SAMPLES[1:], indirect=True)
def test_released_state_remembers_the_first_part_of_a_beat(school, sample):
    school.replay([tmg(at, "quiet-relay.example", "10.0.0.9", size=500) for at in range(0, 1800, 60)])
    assert school.told("client", "detected_by") == [("10.0.0.9", ["behaviour"])]


@pytest.mark.parametrize("sample", SAMPLES[1:], indirect=True)
def test_released_accounts_looks_deliveries_and_copies_of_lists_open(school, sample):
    folder = school.config.state_dir
    assert authenticate(folder, "helpdesk", "a sample password").role == "reviewer"
    assert [(one.account, one.people) for one in read_looks(folder)] == [("safeguarding", [("10.0.0.7", "asha")])]
    assert [(one.number, one.sent_at) for one in read_deliveries(folder).values()] == [(1, 1788825660)]
    for file in sample.glob("list*"):
        shutil.copy(file, folder)
    assert LastGood(folder).give_up([Path("/srv/piracy.txt")]) == {Path("/srv/piracy.txt"): 1}


def test_reading_an_old_state_leaves_it_as_an_old_daemon_needs_it(school, sample):
    before = dump_of(school)
    assert "mp3fine.example is on the piracy blocklist" in school.command("alerts", "--all", check=True).stdout
    assert "looks like a mirror" in school.command("proposals", "show", "mp3fine3.example", check=True).stdout
    assert dump_of(school) == before


def test_migrated_state_has_the_tables_and_indexes_of_a_new_one(school, sample, tmp_path):
    for one in (school, fresh := Deployment(tmp_path / "fresh")):
        migrate(one)
    assert layout_of(school) == layout_of(fresh)


@pytest.mark.parametrize("sample", [RELEASED / "1"], indirect=True)
def test_kill_during_a_migration_changes_nothing_and_the_next_start_finishes_it(school, sample):
    before, kills = dump_of(school), 0
    command = [sys.executable, "-c", KILLED_MIGRATION, school.config.state_dir]
    while (status := subprocess.run([*command, str(7 * kills)], check=False).returncode) == -signal.SIGKILL:
        assert dump_of(school) == before
        kills += 1
    assert (status, dump_of(school)[-1]) == (0, (state.FORMAT.version,))
    assert kills > 2
    assert list(school.proposals()) == ["mp3fine3.example"]


@pytest.mark.parametrize("sample", [RELEASED / "1"], indirect=True)
@pytest.mark.parametrize("expired", [False, True])
def test_alert_that_the_old_daemon_had_yet_to_log_is_logged_once(school, sample, expired):
    with stored(school) as sql:
        (line,) = (
            sql.execute("INSERT INTO undelivered SELECT line FROM alerts").execute("SELECT line FROM alerts").fetchone()
        )
        sql.execute("DELETE FROM alerts WHERE ?", (expired,))
    for at in (500, 600):
        school.replay([tmg(at, "news.example")])
    assert school.alert_log.read_text() == f"{line}\n"


@pytest.mark.parametrize("sample", [RELEASED / "1"], indirect=True)
def test_migration_keeps_added_sources_known_and_mends_what_a_misdated_first_line_left(school, sample):
    notes = {"history": {"first": {"a": [1, 2]}}, "daemon": {"problems": {"added": []}}, "history_start": 10**14}
    with stored(school) as sql:
        sql.executemany("REPLACE INTO notes VALUES (?, ?)", [(name, json.dumps(one)) for name, one in notes.items()])
        sql.execute("UPDATE alerts SET start = ?", (10**14,))
    with closing(State(school.config.state_dir, write=True)) as migrated:
        assert migrated.note("history") == {"first": {"files": {"a": [1, 2]}}, "added": {"files": {}}}
        assert migrated.note("history_start") <= migrated.note("log_time") + 200_000
        assert migrated.sql.execute("SELECT day FROM misdated").fetchall() == [(10**14 // DAY * DAY,)]


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda sample: sample.name)
def test_released_model_scores_as_it_did(folder):
    model = Model.load(folder / "model.npz")
    scores = model.score_destinations(destinations(["bitorrent.example", "library.example"], ["203.0.113.9", None]))
    odd = model.score_requests(requests(request(), request(uploaded=90_000_000, port=4444)))
    assert [*scores["bpn"], *odd] == pytest.approx([0.993547, 0.777387, 0.032555, 1.0], abs=1e-6)


def test_released_detectors_for_machines_flag_what_they_did():
    machines = Model.load(RELEASED / "2/model.npz").machines
    assert [machines.flags([beat, spray, 0, 0, 0, 0]) for beat, spray in ((1.1, 0), (0, 2))] == [False, True]
