import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from proxywatch.base.errors import ProxywatchError
from proxywatch.review.forget import forget_person
from proxywatch.store.alert_log import erase_lines
from proxywatch.store.lock import sole_writer
from proxywatch.store.looks import Look, read_looks, record_look
from proxywatch.store.people import CLIENT_COLUMNS, USER_COLUMN, Person
from proxywatch.store.state import FORMAT, reading
from proxywatch.visits.recent import RECORD
from tests.support.console import ASHA, OMAR, a_bad_day, school_with
from tests.support.deployment import eventually
from tests.support.lines import HEADER, append, later, tmg
from tests.support.review import looks_elsewhere

# Columns that sound personal, but hold a count or a set of bits that names nobody.
NAME_NOBODY = re.compile(r"sites\.(\w+_clients|callers)")


def everywhere(client, user):
    """Leaves a client in every table that can hold one."""
    return [
        *looks_elsewhere(50_000, "onlyhers.example", client, user),
        *(tmg(50_100 + second, "c2.example", client, user) for second in range(3)),
        *later(50_200),
        tmg(50_300, "news.example", client, user),
        tmg(50_300, "static.mp3fine.example", client, user, tunnel=True),
    ]


def files_with(folder, text):
    files = [*(folder / "state").iterdir(), folder / "alerts.jsonl"]
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


def tables_with(folder, text):
    with closing(sqlite3.connect(folder / "state/state.db")) as sql:
        return {line.split('"')[1] for line in sql.iterdump() if line.startswith("INSERT") and text in line}


def test_every_column_that_may_name_a_person_is_one_that_forget_searches():
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(FORMAT.schema)
        columns = sql.execute("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c").fetchall()
    personal = [
        one for one in columns if re.search("client|user|addr|machine|person|people|who|peer|login|caller", one[1])
    ]
    unhandled = [f"{table}.{column}" for table, column in personal if column not in (*CLIENT_COLUMNS, USER_COLUMN)]
    assert [name for name in unhandled if not NAME_NOBODY.fullmatch(name)] == []
    assert ("evidence", "client") in personal


@pytest.mark.parametrize(("who", "gone"), [("Zainab", "zainab"), ("10.7.7.7", "10.7.7.7"), ("10.7.7.7", "zainab")])
def test_no_byte_of_the_person_is_left_and_everyone_else_stays(tmp_path, who, gone):
    school = school_with(tmp_path, [*a_bad_day(), *everywhere("10.7.7.7", "CAMPUS\\zainab")])
    state_dir, others = tmp_path / "state", [one for one in school.alerts() if one["client"] != "10.7.7.7"]
    record_look(state_dir, Look(1e10, "head", "Today", [("10.7.7.7", "CAMPUS\\zainab"), ("10.0.0.5", OMAR)]))
    school.ask("allow", "news.example", "--why", f"{who} asked, and not {who}1")
    (tmp_path / "alerts.jsonl.2.gz").touch()
    assert tables_with(tmp_path, gone) >= {"clients", "alerts", "held", "unreported", "malicious", "waiting"}
    assert "machines" in tables_with(tmp_path, "10.7.7.7")
    with closing(sqlite3.connect(state_dir / "state.db")) as sql:  # pages that were freed long ago
        sql.executescript(f"PRAGMA secure_delete = 0; CREATE TABLE old AS SELECT '{gone * 9000}' a; DROP TABLE old")
    with reading(state_dir) as state:
        (own,) = state.sql.execute("SELECT id FROM clients WHERE address = '10.7.7.7'").fetchone()

    said = school.ask("forget", who, "--yes")

    assert f"{tmp_path}/alerts.jsonl.2.gz, a rotated alert log" in said
    assert f"(forgotten) asked, and not {who}1" in school.ask("proposals", "history")
    assert [name for name in files_with(tmp_path, gone) if "decisions" not in name] == []
    assert files_with(tmp_path, f"{who} asked") == []
    assert school.alerts() == others
    assert read_looks(state_dir)[0].people == [("", ""), ("10.0.0.5", OMAR)]
    with reading(state_dir) as state:
        recent = np.frombuffer(b"".join(row for (row,) in state.sql.execute("SELECT visits FROM recent")), RECORD)
        in_windows = state.sql.execute("SELECT client FROM evidence UNION SELECT client FROM triggers").fetchall()
        assert not state.sql.execute("SELECT * FROM proposals WHERE target = 'onlyhers.example'").fetchall()
    assert own not in recent["client"]
    assert not tables_with(tmp_path, "10.7.7.7")
    assert in_windows and (own,) not in in_windows

    school.replay(later(51_000))
    assert "onlyhers.example" not in school.proposals()
    assert "songbox.example" in school.proposals()


def test_it_works_while_the_daemon_runs_and_each_alert_still_comes_once(tmp_path):
    school = school_with(tmp_path, [])
    log = school.logs / "web.w3c"
    log.write_text(HEADER)
    with school.running() as daemon:
        append(log, "".join(lines := a_bad_day()))
        eventually(lambda: school.lines_read() == len(lines) and "c2.example" in school.told("host"))
        others = [alert for alert in school.alerts() if alert["user"] != ASHA]
        assert "state.db-wal" in files_with(tmp_path, "asha")

        school.ask("forget", "asha", "--yes")
        assert files_with(tmp_path, "asha") == []
        append(log, tmg(50_000, "c2.example", "10.0.0.5", OMAR) + tmg(50_001, "c2.example", "10.0.0.6"))
        eventually(lambda: len(school.alerts()) > len(others))
        assert school.alerts()[:-1] == others
        assert files_with(tmp_path, "asha") == []

        append(log, tmg(50_002, "c2.example", "10.0.0.7", ASHA))  # the daemon must not go by the id that she had
        eventually(lambda: len(school.alerts()) == len(others) + 2)
        assert len(json.loads(school.ask("client", "asha", "--json"))["alerts"]) == 1
        assert daemon.stop() == 0
    assert school.lines_read() == len(lines) + 3


def test_alerts_that_a_killed_daemon_wrote_but_did_not_note_are_not_written_again(tmp_path):
    school = school_with(tmp_path, a_bad_day())
    others = [alert for alert in school.alerts() if alert["user"] != ASHA]
    with closing(sqlite3.connect(tmp_path / "state/state.db")) as sql, sql:
        sql.execute("UPDATE cursors SET number = 0")
    school.ask("forget", "asha", "--yes")
    school.replay(later(51_000))
    assert school.alerts() == others


@pytest.mark.parametrize("pattern", ["x..", ".x.", "..x", "xx.x", ".xx.", "xxx"])
def test_erased_lines_leave_json_lines_and_move_no_other(tmp_path, pattern):
    lines = [json.dumps({"mark": mark, "place": place}) + "\n" for place, mark in enumerate(pattern)]
    (log := tmp_path / "alerts.jsonl").write_text(before := "".join(lines))
    assert erase_lines(log, lambda line: b"x" in line) == pattern.count("x")
    kept, after = [line.strip() for line in lines if "x" not in line], log.read_text()
    assert [line.strip() for line in after.splitlines()] == kept
    assert [after.index(line) for line in kept] == [before.index(line) for line in kept]
    assert after[-1:] in ("", "\n")


def test_an_address_in_one_network_is_told_from_the_same_in_another(tmp_path):
    sources = [{"path": f"logs/{place}.w3c", "name": name, "network": name} for place, name in enumerate("ab")]
    school = school_with(tmp_path, [tmg(0, "c2.example")], sources=sources)
    school.replay([tmg(5, "c2.example")])
    school.ask("forget", "a/10.0.0.7", "--yes")
    assert school.told("source") == ["b"]
    assert json.loads(school.ask("client", "10.0.0.7", "--json"))["known_as"] == [
        {"client": "b/10.0.0.7", "user": None}
    ]


def test_nothing_is_erased_without_a_yes_for_a_range_or_under_a_writer_that_does_not_pause(tmp_path):
    school = school_with(tmp_path, a_bad_day())
    before = school.alerts()
    assert school.invoke("forget", "asha", keys="n\n").exit_code == 1
    assert "one user or address" in school.refusal("forget", "10.0.0.0/24", "--yes")
    assert "one user or address" in school.refusal("forget", " ", "--yes")
    with sole_writer(tmp_path / "state"), pytest.raises(ProxywatchError, match="did not pause"):
        forget_person(school.config, Person("asha"), patience=0.05)
    assert school.alerts() == before
    assert "clients" in tables_with(tmp_path, "asha")
