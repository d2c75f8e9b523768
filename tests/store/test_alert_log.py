import json
import os
from contextlib import closing

import pytest

from proxywatch.store.alert_log import CONSUMER, append_once, rotate
from proxywatch.store.alerts import Cursor
from proxywatch.store.state import State
from tests.support.lines import tmg

LINES = b'{"id": "a"}\n{"id": "b"}\n{"id": "c"}\n'


@pytest.mark.parametrize("earlier", [b"", b'{"id": "z"}\n' * 9])
def test_append_that_stopped_at_any_byte_is_finished_exactly(tmp_path, earlier):
    log = tmp_path / "alerts.jsonl"
    for written in range(len(LINES) + 1):
        log.write_bytes(earlier + LINES[:written])
        append_once(log, LINES)
        assert log.read_bytes() == earlier + LINES


def test_someone_elses_half_line_spoils_no_alert(tmp_path):
    (log := tmp_path / "alerts.jsonl").write_bytes(b"a note")
    append_once(log, LINES)
    assert log.read_bytes() == b"a note\n" + LINES


def test_each_consumer_has_its_own_place_among_the_alerts(school):
    school.replay(tmg(at, "mp3fine.example", f"10.0.0.{at}") for at in (1, 2, 3))
    with closing(State(school.config.state_dir, write=True)) as state:
        slow = Cursor(state, "mail")
        slow.move_to(slow.ahead()[0][0])
        assert [json.loads(line) for _, line in slow.ahead()] == school.alerts()[1:]
        assert Cursor(state, CONSUMER).ahead() == []


def test_alert_that_expires_in_the_batch_that_raised_it_is_still_logged_and_then_forgotten(school):
    school.configure(retention="2d")
    later = [tmg(-day * 86_400 + at, "news.example") for day in (40, 30, 20) for at in range(9)]
    school.replay([tmg(-50 * 86_400, "mp3fine.example", user="leaver"), *later])
    assert [alert["user"] for alert in school.alerts()] == ["leaver"]
    assert "No alerts" in school.command("alerts").stdout


def test_rotation_sets_each_day_aside_and_deletes_only_its_own_files_once_they_expire(tmp_path):
    log, day = tmp_path / "alerts.jsonl", 86_400
    for path in (tmp_path / "alerts.jsonl.1", log):
        path.write_text("{}\n")
        os.utime(path, (0, 60))

    def names_at(now):
        rotate(log, now, retention=2 * day)
        return sorted(path.name for path in tmp_path.iterdir())

    assert names_at(day - 1) == ["alerts.jsonl", "alerts.jsonl.1"]
    assert names_at(day) == names_at(2 * day) == ["alerts.jsonl-19700101-000100", "alerts.jsonl.1"]
    assert names_at(2 * day + 61) == ["alerts.jsonl.1"]
