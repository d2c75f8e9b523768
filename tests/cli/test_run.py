import gzip
import subprocess

import pytest

from tests.support.deployment import COMMAND
from tests.support.lines import HEADER, squid, tmg

HIT = tmg(0, "mp3fine.example")


def test_demo_finds_the_papers_story_and_nothing_else(tmp_path):
    shown = subprocess.run([*COMMAND, "demo"], cwd=tmp_path, text=True, capture_output=True, check=True).stdout
    for expected in (
        "7 alerts:",
        "has called 203.0.113.51 every",
        "-> mp3fine.com",
        "2 proposals",
        "proxywatch replay",
    ):
        assert expected in shown
    assert "(www.bollyexpress.com, 208.101.17.60)" in shown
    assert "(www.maxalbums.com, 64.246.28.216)" in shown
    assert not list(tmp_path.iterdir())


def test_replay_adds_nothing_for_a_file_seen_before_under_any_name_and_reads_on_in_one_that_grew(school):
    log, packed = school.logs / "a.w3c", school.logs / "b.gz"
    log.write_text(HEADER + HIT.rstrip("\n"))
    assert school.command("replay", log).stdout == "Read 1 new line, raised 1 alert; 0 proposals pending.\n"
    log.write_text(HEADER + HIT + tmg(30, "mp3fine2.example"))
    packed.write_bytes(gzip.compress(log.read_bytes()))
    assert school.command("replay", log, packed).stdout == "Read 1 new line, raised 0 alerts; 1 proposal pending.\n"
    assert school.command("replay", packed).stdout == "Read 0 new lines, raised 0 alerts; 1 proposal pending.\n"


def test_same_traffic_as_tmg_and_as_squid_gives_the_same_alerts(school, tmp_path):
    visits = [(at * 200, "mp3fine.example" if at % 3 else "news.example", f"10.0.0.{at % 4}") for at in range(60)]
    alerts = []
    for name, text in (
        ("a", HEADER + "".join(tmg(*one) for one in visits)),
        ("b", "".join(squid(*one) for one in visits)),
    ):
        school.configure(state_dir=name)
        (school.logs / name).write_text(text)
        school.command("replay", school.logs / name, check=True)
        alerts.append(school.alerts())
        school.alert_log.unlink()
    assert len(alerts[0]) > 10
    assert alerts[0] == alerts[1]


def write(name, data):
    return lambda school: (school.folder / name).write_bytes(data)


MISHAPS = {
    "bad config": (lambda school: school.configure(thresholds={"bpn": "high"}), "thresholds.bpn: expected a number"),
    "missing log": (lambda school: (school.logs / "a.w3c").unlink(), "a.w3c: No such file"),
    "missing list": (lambda school: school.configure(blocklists=["nowhere/*.txt"]), "nowhere"),
    "damaged model": (
        lambda school: (school.configure(model="m.npz"), write("m.npz", b"PK junk")(school)),
        "is damaged",
    ),
    "alert log is a folder": (lambda school: school.alert_log.mkdir(), "cannot write the alert log"),
    "cut gzip": (write("logs/a.w3c", gzip.compress((HEADER + HIT).encode())[:-30]), "cut short"),
    "UTF-16 log": (write("logs/a.w3c", (HEADER + HIT).encode("utf-16")), "UTF-16"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_mishap_gives_one_clear_message(school, mishap):
    (log := school.logs / "a.w3c").write_text(HEADER + HIT)
    cause, expected = MISHAPS[mishap]
    cause(school)
    result = school.command("replay", log)
    (message,) = (line for line in result.stderr.splitlines() if not line.startswith("{"))
    assert (result.returncode, expected in message) == (2, True), message


def test_status_says_what_is_not_yet_trained_and_creates_nothing(school):
    assert "run `proxywatch train`" in school.command("status", check=True).stdout
    assert school.status()["model"]["starter"]
    assert not school.config.state_dir.exists()
