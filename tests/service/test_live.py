import shutil
import subprocess

import pytest

from tests.support.deployment import eventually
from tests.support.lines import HEADER, append, squid, tmg

LISTED = "www.mp3fine.example"


def clients(school):
    return [alert["client"] for alert in school.alerts()]


def test_daemon_skips_history_then_alerts_across_days_and_restarts(school):
    today, tomorrow = school.logs / "ISALOG_20260908_WEB_000.w3c", school.logs / "ISALOG_20260909_WEB_000.w3c"
    append(today, HEADER + tmg(0, LISTED, "10.0.0.1") + tmg(1, LISTED, "10.0.0.2"))
    with school.running() as daemon:
        append(today, tmg(60, LISTED, "10.0.0.2") + "not a request\n")
        eventually(school.alerts)
        append(tomorrow, HEADER + tmg(86_400, LISTED, "10.0.0.3"))
        eventually(lambda: daemon.metric("alerts_total") == 2)
        assert (daemon.metric("lines_total"), daemon.metric("lines_rejected_total")) == (5, 1)
        assert "not yet trained" in daemon.log()
        assert "field_count" in daemon.log()
        assert daemon.stop() == 0

    append(tomorrow, tmg(86_430, "mp3fine2.example", "10.0.0.3") + tmg(86_440, LISTED, "10.0.0.4"))
    with school.running() as daemon:
        eventually(lambda: daemon.metric("proposals_pending") == 1)
    assert clients(school) == ["10.0.0.2", "10.0.0.3", "10.0.0.4"]
    assert list(school.proposals()) == ["mp3fine2.example"]
    status = school.status()
    assert [status[key] for key in ("lines_read", "lines_rejected", "alerts", "lag_bytes")] == [7, 1, 3, 0]


def test_source_that_is_missing_or_mostly_fails_shows_in_the_log_status_and_metrics(school):
    school.logs.rmdir()
    with school.running() as daemon:
        daemon.wait_for("does not exist")
        school.logs.mkdir()
        daemon.wait_for("no file matches")
        append(school.logs / "a.log", "some other program's log\n" * 9 + squid(0, LISTED))
        eventually(lambda: school.alerts() and daemon.metric("source_rejected_ratio") == 0.9)
        assert "90% of its recent lines do not parse" in school.command("status").stdout
    assert "Traceback" not in daemon.log()


@pytest.mark.skipif(not shutil.which("logrotate"), reason="logrotate is not installed")
@pytest.mark.parametrize("mode", ["create", "copytruncate", "create\ncompress", "copytruncate\ncompress"])
def test_real_logrotate(school, mode):
    log, criteria = school.logs / "access.log", school.folder / "logrotate.conf"
    criteria.write_text(f"{log} {{\nrotate 9\n{mode}\n}}\n")
    criteria.chmod(0o644)
    school.logs.chmod(0o755)
    written = []

    def write_and_rotate():
        for _ in range(30):
            written.append(f"10.0.{len(written) // 30}.{len(written) % 30}")
            append(log, squid(len(written), LISTED, written[-1]))
        subprocess.run(["logrotate", "--force", "--state", school.folder / "rotated", criteria], check=True)

    with school.running():
        for _ in range(3):
            write_and_rotate()
            eventually(lambda: len(school.alerts()) >= len(written))
    for _ in range(2):
        write_and_rotate()
    with school.running():
        append(log, squid(999, "last.example"))
        eventually(lambda: school.lines_read() > len(written) and len(school.alerts()) >= len(written))
    assert (clients(school), school.lines_read()) == (written, len(written) + 1)
