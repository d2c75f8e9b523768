"""The daemon as an ordinary user, beside an admin who uses sudo."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.days import ordinary_days
from tests.support.deployment import COMMAND, Deployment, eventually
from tests.support.lines import HEADER, append, tmg
from tests.support.programs import needs

NOBODY = 65_534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *COMMAND]
INSTALL = Path(__file__).parents[2] / "docs/install.md"
LOGROTATE = Path(__file__).parents[2] / "systemd/proxywatch.logrotate"

pytestmark = [needs("setpriv"), pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")]


@pytest.fixture
def school():
    """Only `var` belongs to the daemon. pytest's own folders are closed to other users."""
    if subprocess.run([*AS_NOBODY, "--version"], capture_output=True, cwd="/").returncode:
        pytest.skip("this Python or checkout can't be read by other users")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "var").mkdir()
        shutil.chown(folder / "var", NOBODY, NOBODY)
        school = Deployment(folder, state_dir="var/lib/state", alert_log="var/log/alerts.jsonl")
        school.alert_log = school.config.alert_log
        yield school


def owners_and_modes(folder):
    return {(path.stat().st_uid, path.stat().st_mode & 0o607) for path in folder.rglob("*") if path.is_file()}


def test_what_sudo_leaves_is_the_daemons_to_use(school):
    log = school.logs / "web.w3c"
    log.write_text(HEADER + "".join(ordinary_days(1)) + tmg(86_400, "mp3fine.example", client="10.0.0.1"))
    approve = ["proposals", "approve", "--unseen", "casino.example"]
    for words in (["train"], ["replay", log], approve, ["check"], ["status"]):
        result = school.command(*words, umask=0o077)
        assert result.returncode == 0, result.stderr
        assert owners_and_modes(school.folder / "var") == {(NOBODY, 0o600)}

    with school.running(AS_NOBODY, cwd="/") as daemon:
        append(log, tmg(86_410, "casino.example"))
        eventually(lambda: len(school.alerts()) == 2)
        assert daemon.metric("model_trained_timestamp_seconds") > 0
        assert daemon.stop() == 0


@needs("logrotate")
def test_unreadable_log_is_read_once_it_is_readable_and_the_alert_log_can_be_rotated(school):
    log = school.logs / "web.w3c"
    log.write_text(HEADER)
    log.chmod(0o600)
    with school.running(AS_NOBODY, cwd="/") as daemon:
        append(log, tmg(60, "mp3fine.example", client="10.0.0.1"))
        daemon.wait_for("web.w3c: Permission denied")
        eventually(lambda: daemon.metric("source_problems") == 1)
        log.chmod(0o644)
        eventually(school.alerts)
        assert owners_and_modes(school.folder / "var") == {(NOBODY, 0o600)}

        rule = LOGROTATE.read_text().replace("/var/log/proxywatch", str(school.alert_log.parent))
        (school.folder / "rule").write_text(rule.replace("proxywatch proxywatch", f"{NOBODY} {NOBODY}"))
        subprocess.run(
            ["logrotate", "--force", "--state", school.folder / "rotated", school.folder / "rule"], check=True
        )
        assert school.alerts() == []
        append(log, tmg(70, "mp3fine.example", client="10.0.0.2"))
        assert [alert["client"] for alert in eventually(school.alerts)] == ["10.0.0.2"]
        assert daemon.log().count("cannot read a source") == 1


@needs("setfacl")
def test_manuals_step_opens_a_log_folder_laid_out_as_red_hats():
    step = re.search(r"sudo (setfacl .+) /var/log/squid", INSTALL.read_text())[1].replace("proxywatch", str(NOBODY))
    with tempfile.TemporaryDirectory() as folder:

        def new_log(name):
            os.close(os.open(Path(folder, name), os.O_CREAT, 0o640))

        def can_read_all():
            line = [*AS_NOBODY[:4], "sh", "-c", 'cat "$0"/*', folder]
            return subprocess.run(line, capture_output=True).returncode == 0

        Path(folder).chmod(0o770)
        new_log("access.log-20260908")
        assert not can_read_all()
        subprocess.run([*step.split(), folder], check=True)
        new_log("access.log")
        assert can_read_all()
