"""Real processes, killed with SIGKILL. `make crash-test` runs the first test with 200 kills."""

import os
import random
import shutil
import signal
import threading
import time

import pytest

from tests.support import crashing
from tests.support.deployment import Deployment, eventually
from tests.support.lines import HEADER, append, compress, tmg
from tests.support.traffic import LISTED, busy_traffic

KILLS = int(os.environ.get("KILLS", "6"))
SETTINGS = {"thresholds": {"bpn": 0.95, "proposal": 0}, "training": {"automatic": False}}


class RotatingWriter(threading.Thread):
    """Writes a few lines at a time, often stopping mid-line, and rotates in each of the usual ways."""

    def __init__(self, log, lines):
        super().__init__(daemon=True)
        self.log, self.lines, self.written = log, lines, 0
        self.finish = threading.Event()

    def run(self):
        chance, rotated = random.Random(1), []
        while self.written < len(self.lines) and not self.finish.wait(0.02):
            text = "".join(self.lines[self.written : self.written + 4])
            cut = chance.randrange(len(text))
            append(self.log, text[:cut])
            time.sleep(0.005)
            append(self.log, text[cut:])
            self.written += 4
            if chance.random() < 0.02:
                rotated.append(self.log.with_name(f"access.log.{len(rotated):04}"))
                (shutil.copy if chance.random() < 0.5 else os.rename)(self.log, rotated[-1])
                self.log.write_text(HEADER)
                if len(rotated) > 2:
                    compress(rotated[-3])


def test_kills_under_a_rotating_writer_lose_nothing_and_repeat_nothing(tmp_path):
    school, chance = Deployment(tmp_path / "killed", LISTED, **SETTINGS), random.Random(2)
    writer = RotatingWriter(school.logs / "access.log", busy_traffic(3, 1000 * KILLS, in_order=True))
    append(writer.log, HEADER)
    with school.running():
        writer.start()
    for kill in range(KILLS):
        if kill % 2:
            daemon = school.start(crashing.command(crashing.MOMENTS[kill // 2 % 3], chance.randint(1, 3)))
            eventually(lambda: daemon.process.poll() is not None or not writer.is_alive(), 120)  # noqa: B023
        else:
            daemon = school.start()
            if chance.random() < 0.8:
                daemon.wait_for("started")
            time.sleep(chance.uniform(0, 0.6))
        daemon.kill()
        assert daemon.process.returncode == -signal.SIGKILL, daemon.log()
    writer.finish.set()
    writer.join()

    calm = Deployment(tmp_path / "calm", LISTED, **SETTINGS)
    calm.replay(writer.lines[: writer.written])
    with school.running() as daemon:
        eventually(lambda: school.lines_read() >= writer.written and school.proposals() == calm.proposals(), 60)
        assert daemon.stop() == 0
    assert school.lines_read() == writer.written
    assert school.alert_log.read_text() == calm.alert_log.read_text()
    assert len(school.alerts()) > KILLS
    assert len(school.proposals()) > KILLS
    print(f"{KILLS} kills: {writer.written} lines, {len(school.alerts())} alerts, {len(school.proposals())} proposals")


def hits(count):
    return HEADER + "".join(tmg(number, "mp3fine.example", f"10.0.1.{number}") for number in range(count))


def crash_a_replay(school, moment):
    (log := school.logs / "a.w3c").write_text(hits(5))
    assert school.command("replay", log, command=crashing.command(moment)).returncode == -signal.SIGKILL
    return log


@pytest.mark.parametrize("moment", crashing.MOMENTS)
def test_case_25_kill_between_the_commit_and_the_end_of_the_append(school, moment):
    school.command("replay", crash_a_replay(school, moment), check=True)
    assert [alert["client"] for alert in school.alerts()] == [f"10.0.1.{number}" for number in range(5)]


@pytest.mark.parametrize("lost", [0, 20])
def test_case_25_alert_log_rotated_between_a_kill_and_the_restart_repeats_nothing(school, lost):
    log = crash_a_replay(school, "after the append")
    before, text = school.alerts(), school.alert_log.read_bytes()
    school.alert_log.with_suffix(".jsonl.1").write_bytes(text[: len(text) - lost])
    school.alert_log.unlink()
    school.command("replay", log, check=True)
    assert school.alerts() == (before[-1:] if lost else [])


def test_case_26_second_process_on_a_state_is_told_so_and_review_still_works(school):
    (log := school.logs / "a.w3c").write_text(hits(1))
    with school.running() as daemon:
        for second in (school.command("run"), school.command("replay", log)):
            assert second.returncode == 1
            assert f"another proxywatch (process {daemon.process.pid})" in second.stderr
        assert school.status()["running"]
        assert school.command("proposals", "list", "--json", check=True).stdout.strip() == "[]"
