import json
import re
import subprocess
import sys

import pytest

from tests.support.console import ASHA, OMAR, a_bad_day, school_with
from tests.support.lines import later, tmg


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    notify = ["json://127.0.0.1:9"]  # never sent to: these commands only say how it is doing
    return school_with(tmp_path_factory.mktemp("school"), a_bad_day(), timezone="America/New_York", notify=notify)


def said(school, *words):
    return " ".join(school.ask(*words).split())


def test_the_digest_has_the_urgent_the_machines_the_counts_and_the_proposals(school):
    text = said(school, "digest")
    assert f"Urgent 2026-09-08 09:20 EDT, 10.0.0.5 ({OMAR}): c2.example is on the malware blocklist" in text
    assert f"Machines to check 10.0.0.5 ({OMAR}): " in text
    assert "malware (threat): 1 alert, 1 site, 1 client piracy (policy): 1 alert" in text
    assert "and 1 mirror" in text
    assert "The daemon is not running" in text

    found = json.loads(school.ask("digest", "--json"))
    assert [alert["time"] for alert in found["urgent"]] == ["2026-09-08T13:20:00Z"]
    assert [machine["client"] for machine in found["machines_to_check"]] == ["10.0.0.5"]
    assert json.loads(school.ask("digest", "--since", "5m", "--json"))["urgent"] == []


def test_the_digest_of_a_very_bad_day_still_fits_a_screen(tmp_path):
    school = school_with(tmp_path, [])
    school.blocklist("phishing", *(f"bad{number}.example" for number in range(60)))
    school.replay([*(tmg(n, f"bad{n}.example", f"10.0.1.{n}") for n in range(60)), *later(100)])
    lines = school.ask("digest").splitlines()
    assert "60 urgent, 60 machines" in lines[0]
    assert len(lines) < 30


def test_client_tells_a_pupils_day_and_what_it_cannot_tell(school):
    text = said(school, "client", "ASHA")
    assert f"Known as 10.0.0.7 ({ASHA})" in text
    assert "Listed sites reached mp3fine.example piracy 1 alert last 2026-09-08 09:03 EDT" in text
    assert "0:00 mp3fine.example on a blocklist +0:10 www.bing.com" in text
    assert "not a full browsing history" in text
    assert "omar" not in text
    assert "Nothing was detected in that time" in said(school, "client", "asha", "--since", "5m")


def test_client_takes_an_address_and_its_json_is_in_utc(school):
    found = json.loads(school.ask("client", "10.0.0.5", "--json"))
    assert [(alert["host"], alert["time"]) for alert in found["alerts"]] == [("c2.example", "2026-09-08T13:20:00Z")]
    assert [machine["users"] for machine in found["signs_of_infection"]] == [[OMAR]]


def test_an_unknown_client_gets_no_all_clear(school):
    text = said(school, "client", "nobody")
    assert "No user or address nobody" in text
    assert "no all-clear" in text


@pytest.mark.parametrize("command", ["digest", "client asha", "forget asha --yes"])
def test_commands_work_before_there_is_a_state(tmp_path, command):
    assert "No" in school_with(tmp_path, []).ask(*command.split())
    assert not (tmp_path / "state/state.db").exists()


@pytest.mark.parametrize(
    ("command", "time"),
    [
        ("alerts", "2026-09-08T09:20:00-04:00"),
        ("status", "2026-09-08T09:36:44-04:00"),
        ("alerts --json", "2026-09-08T13:20:00Z"),
        ("status --json", "2026-09-08T13:36:44Z"),
    ],
)
def test_people_read_the_schools_time_and_programs_utc(school, command, time):
    assert time in school.ask(*command.split())


def test_quick_commands_load_neither_polars_nor_the_web_framework(school):
    script = """
import sys, proxywatch.cli.app as app
for words in (["status"], ["alerts"], ["proposals", "list"]):
    app.app_for(words)([*words, "--config", sys.argv[1]], standalone_mode=False)
print(*sys.modules)"""
    line = [sys.executable, "-c", script, school.config_file]
    words = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
    assert "json-1:" in words
    assert not {"polars", "flask", "waitress", "apprise"} & set(words)


@pytest.mark.parametrize("who", ["asha", ASHA, "10.0.0.7"])
def test_explain_sends_whoever_asks_about_a_person_to_client(school, who):
    assert "is a client, not a destination" in school.refusal("explain", who)
    assert "For a person, use `proxywatch client`" in said(school, "explain", "nobody")


@pytest.mark.parametrize("command", ["explain c2.example", "proposals show songbox.example", "proposals list"])
def test_views_of_sites_follow_the_time_zone(school, command):
    text = said(school, *command.split())
    assert re.search(r"2026-09-08 0\d:\d\d EDT", text)
    assert not re.search(r"\d UTC|\dZ", text)


def test_the_reports_times_and_chart_follow_a_zone_that_is_half_an_hour_off(tmp_path):
    page = school_with(tmp_path, a_bad_day(), timezone="Asia/Kolkata").ask("report", "--out", "-")
    assert "to 2026-09-08 19:06 Asia/Kolkata" in page
    assert "2 high from 2026-09-08 18:00" in page
