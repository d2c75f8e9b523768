import signal
import socket
import subprocess
import sys
import urllib.error

import pytest

from proxywatch.service.systemd import notify
from tests.support.deployment import Deployment, eventually
from tests.support.lines import HEADER, tmg


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.settimeout(60)
        yield manager


def heard_until(manager, sign):
    heard = [manager.recv(4096).decode()]
    while sign not in heard[-1]:
        heard.append(manager.recv(4096).decode())
    return heard


def test_daemon_says_ready_feeds_the_watchdog_and_says_stopping(tmp_path, manager):
    school = Deployment(tmp_path, sources=[{"path": "gone/*"}])
    manager.bind("")  # the kernel picks an abstract name
    with school.running(env={"NOTIFY_SOCKET": "@" + manager.getsockname()[1:].decode()}) as daemon:
        assert heard_until(manager, "READY=1") == ["READY=1"]
        beat = heard_until(manager, "does not exist")[-1]
        assert beat.startswith("WATCHDOG=1\nSTATUS=Following; 0 proposals pending; the folder ")
        assert daemon.get("/health") == "ok\n"
        with pytest.raises(urllib.error.HTTPError, match="404"):
            daemon.get("/")
        daemon.process.terminate()
        heard_until(manager, "STOPPING=1")
        assert daemon.process.wait(60) == 0


def test_status_stays_one_assignment(tmp_path, manager, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    notify("STATUS=nobody listens yet")
    manager.bind("notify")
    notify("STATUS=cannot read a\nSTOPPING=1\udcff")
    assert manager.recv(4096) == b"STATUS=cannot read a STOPPING=1?"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stop_in_a_backlog_is_clean_and_does_not_wait_for_its_end(tmp_path, number):
    school, lines = Deployment(tmp_path), 500_000
    block = "".join(tmg(at, f"www{at}.news.example") for at in range(1000))
    (school.logs / "web.w3c").write_text(HEADER + block * (lines // 1000))
    with school.running() as daemon:
        eventually(school.lines_read)
        daemon.process.send_signal(number)
        assert daemon.process.wait(60) == 0
    assert school.lines_read() < lines
    assert "Traceback" not in daemon.log()


ENDLESS_WORK = """
import signal, time
from proxywatch.service.systemd import Signals

Signals().defer()
signal.raise_signal(signal.SIGTERM)
print("still working", flush=True)
time.sleep(3600)
"""


def test_work_that_outlasts_a_stop_is_abandoned():
    result = subprocess.run([sys.executable, "-c", ENDLESS_WORK], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (0, "still working\n")
