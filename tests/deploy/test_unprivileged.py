"""The daemon as an ordinary user, beside an admin who uses sudo."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.days import ordinary_days
from tests.support.lines import HEADER, append, tmg
from tests.support.programs import needs
from tests.support.site import COMMAND, Site, eventually

NOBODY = 65_534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *COMMAND]
LOGROTATE = Path(__file__).parents[2] / "systemd/proxywatch.logrotate"

pytestmark = [needs("setpriv"), pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")]


@pytest.fixture
def site():
    """Only `var` belongs to the daemon. pytest's own folders are closed to other users."""
    if subprocess.run([*AS_NOBODY, "--version"], capture_output=True, cwd="/").returncode:
        pytest.skip("this Python or checkout can't be read by other users")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "var").mkdir()
        shutil.chown(folder / "var", NOBODY, NOBODY)
        site = Site(folder, state_dir="var/lib/state", alert_log="var/log/alerts.jsonl")
        site.alert_log = site.config.alert_log
        yield site


def owners_and_modes(folder):
    return {(path.stat().st_uid, path.stat().st_mode & 0o607) for path in folder.rglob("*") if path.is_file()}


def test_what_sudo_leaves_is_the_daemons_to_use(site):
    log = site.logs / "web.w3c"
    log.write_text(HEADER + "".join(ordinary_days(1)) + tmg(86_400, "mp3fine.example", client="10.0.0.1"))
    approve = ["proposals", "approve", "--unseen", "casino.example"]
    for words in (["train"], ["replay", log], approve, ["check"], ["status"]):
        result = site.command(*words, umask=0o077)
        assert result.returncode == 0, result.stderr
        assert owners_and_modes(site.folder / "var") == {(NOBODY, 0o600)}

    with site.running(AS_NOBODY, cwd="/") as daemon:
        append(log, tmg(86_410, "casino.example"))
        eventually(lambda: len(site.alerts()) == 2)
        assert daemon.metric("model_trained_timestamp_seconds") > 0
        assert daemon.stop() == 0


@needs("logrotate")
def test_unreadable_log_is_read_once_it_is_readable_and_the_alert_log_can_be_rotated(site):
    log = site.logs / "web.w3c"
    log.write_text(HEADER)
    log.chmod(0o600)
    with site.running(AS_NOBODY, cwd="/") as daemon:
        append(log, tmg(60, "mp3fine.example", client="10.0.0.1"))
        daemon.wait_for("web.w3c: Permission denied")
        eventually(lambda: daemon.metric("source_problems") == 1)
        log.chmod(0o644)
        eventually(site.alerts)
        assert owners_and_modes(site.folder / "var") == {(NOBODY, 0o600)}

        rule = LOGROTATE.read_text().replace("/var/log/proxywatch", str(site.alert_log.parent))
        (site.folder / "rule").write_text(rule.replace("proxywatch proxywatch", f"{NOBODY} {NOBODY}"))
        subprocess.run(["logrotate", "--force", "--state", site.folder / "rotated", site.folder / "rule"], check=True)
        assert site.alerts() == []
        append(log, tmg(70, "mp3fine.example", client="10.0.0.2"))
        assert [alert["client"] for alert in eventually(site.alerts)] == ["10.0.0.2"]
        assert daemon.log().count("cannot read a source") == 1
