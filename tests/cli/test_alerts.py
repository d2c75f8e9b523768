import json
import subprocess

import pytest

from tests.support.deployment import COMMAND
from tests.support.lines import tmg
from tests.support.review import Office


def clients(office, *options):
    return [json.loads(line)["client"] for line in office.ask("alerts", "--json", *options).splitlines()]


def test_info_is_shown_only_with_all(office):
    assert office.ask("alerts").startswith("No alerts")
    office.replay([tmg(50_000, "mp3fine.example", "10.0.0.20")])
    assert office.ask("alerts").split()[:4] == ["2026-09-08T13:53:20Z", "high", "mp3fine.example", "10.0.0.20"]
    assert len(clients(office, "--all")) == 5


def test_since_goes_by_the_logs_clock(office):
    assert clients(office, "--all", "--since", "150m") == ["10.0.0.9", "10.0.0.10"]
    assert "--since: expected" in office.refusal("alerts", "--since", "yesterday")


def test_the_last_hundred_are_the_default_and_that_is_said(tmp_path):
    office = Office(tmp_path)
    office.replay(tmg(number * 10, "mp3fine.example", f"10.0.0.{number}") for number in range(120))
    assert clients(office) == [f"10.0.0.{number}" for number in range(20, 120)]
    assert "the last 100" in office.invoke("alerts").stderr
    assert len(clients(office, "--since", "1d")) == 120


def test_follow_prints_each_new_alert_once(tmp_path):
    office = Office(tmp_path)
    office.replay([tmg(0, "mp3fine.example", "10.0.0.1")])
    line = [*COMMAND, "alerts", "--follow", "--json", "--config", office.config_file]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            for number in (1, 2, 3):
                assert json.loads(process.stdout.readline())["client"] == f"10.0.0.{number}"
                office.replay([tmg(number * 60, "mp3fine.example", f"10.0.0.{number + 1}")])
        finally:
            process.kill()


@pytest.fixture
def busy_day(tmp_path):
    office = Office(tmp_path, sources=[{"path": "logs/*", "name": "north"}])
    office.blocklist("games", *(f"game{number}.example" for number in range(8)))
    office.blocklist("malware", "c2.example")
    games = [tmg(9 + number * 10, f"game{number % 8}.example", f"10.0.1.{number}") for number in range(150)]
    office.replay([tmg(0, "mp3fine.example", "10.0.0.3"), tmg(5, "c2.example", user="CAMPUS\\asha"), *games])
    return office


@pytest.mark.parametrize("options", [[], ["--since", "1d"]])
def test_the_urgent_come_first_and_the_rest_in_groups(busy_day, options):
    lines = busy_day.ask("alerts", *options).splitlines()
    assert lines[0].split()[1:3] == ["urgent", "c2.example"]
    assert f"games (policy)  {150 if options else 100} alerts, 8 sites" in lines[3]
    assert len(lines) < 20
    assert len(busy_day.ask("alerts", "--since", "1d", "--each").splitlines()) == 2 * 152
    assert clients(busy_day, "--since", "1d")[:3] == ["10.0.0.3", "10.0.0.7", "10.0.1.0"]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("--urgent", 1),
        ("--category Piracy --category malware", 2),
        ("--kind policy", 151),
        ("--client 10.0.1.0/30", 4),
        ("--user ASHA", 1),
        ("--source north --kind threat", 1),
        ("--source south", 0),
    ],
)
def test_filters_narrow_the_alerts_down(busy_day, options, count):
    assert len(clients(busy_day, "--since", "1d", *options.split())) == count
