import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from tests.support.deployment import eventually
from tests.support.lines import HEADER, append, tmg


def hits(numbers):
    return "".join(tmg(number, "mp3fine.example", f"10.0.{number // 200}.{number % 200}") for number in numbers)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("setting", ["state_dir", "alert_log"])
def test_case_24_full_disk_stalls_the_daemon_and_nothing_is_lost(school, small_disk, setting):
    school.configure(**{setting: str(small_disk / "x")})
    school.alert_log, log = school.config.alert_log, school.logs / "a.w3c"
    with school.running() as daemon:
        append(log, HEADER + hits(range(5)))
        eventually(lambda: len(school.alerts()) == 5)
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(5 << 20))
        append(log, hits(range(5, 300)))
        daemon.wait_for("stalled")
        append(log, hits(range(300, 400)))
        assert daemon.metric("stalled") == 1
        assert len(school.alerts()) < 300

        (small_disk / "ballast").unlink()
        eventually(lambda: daemon.metric("lines_total") == 400 and not daemon.metric("stalled"))
        assert daemon.stop() == 0
    assert len({alert["id"] for alert in school.alerts()}) == len(school.alerts()) == 400


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xa5" * 40_000)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "replaced": lambda path: path.write_text("not a database\n" * 99),
    "overwritten within": overwrite_middle,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_is_left_alone_and_the_message_says_what_to_do(school, damage):
    school.replay([hits([1])])
    state = school.config.state_dir / "state.db"
    DAMAGE[damage](state)
    damaged = state.read_bytes()
    result = school.command("run")
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert f"{state} is damaged" in message
    assert "move it aside" in message
    assert state.read_bytes() == damaged

    shutil.move(state, school.folder)
    assert school.replay([hits([2])]).lines == 1


def test_state_from_a_newer_version_is_refused(school):
    school.replay([hits([1])])
    with closing(sqlite3.connect(school.config.state_dir / "state.db")) as sql:
        sql.execute("PRAGMA user_version = 99")
    for command in ("run", "status"):
        result = school.command(command)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert "newer proxywatch" in result.stderr
