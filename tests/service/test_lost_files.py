import os
import re
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from proxywatch.base.errors import ProxywatchError
from proxywatch.review.status import problems_in, read_status
from proxywatch.store.lock import HeldFiles, StateLostError, sole_server
from tests.support.deployment import eventually
from tests.support.lines import HEADER, append, tmg
from tests.support.review import Office


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path, exports=[{"format": "plain", "path": "plain.txt"}])
    office.approve("casino.example")
    return office


def exported(office):
    return (office.folder / "plain.txt").read_text().split()


def test_approvals_outlast_their_file_then_the_whole_state_and_a_restart(office):
    state, log = office.config.state_dir, office.logs / "a.w3c"
    with office.running() as daemon:
        (state / "decisions.db").unlink()
        daemon.wait_for("decisions.db is missing")
        append(log, HEADER + tmg(0, "casino.example"))
        eventually(office.alerts)
        assert (exported(office), daemon.metric("reload_success")) == (["casino.example"], 0)
        assert office.ask("status").count("decisions.db is missing") == 1
        assert "decisions.db is missing" in office.refusal("check")

        state.rename(office.folder / "gone")
        assert daemon.process.wait(30) == 1
        assert f"the state in {state} was deleted" in daemon.log()
    office.replay([tmg(5000, "casino.example", "10.0.0.99")])
    assert (exported(office), office.alerts()[-1]["client"]) == (["casino.example"], "10.0.0.99")
    assert "decisions.db is missing" in office.ask("status")


def test_export_is_not_emptied_by_a_state_that_has_no_decisions(office):
    shutil.rmtree(office.config.state_dir)
    office.replay([tmg(0, "news.example")])
    assert "no decision is on record" in office.refusal("proposals", "approve", "--unseen", "other.example")
    assert "no decision is on record" in office.refusal("export", "--format=plain", f"--out={office.folder}/plain.txt")
    assert exported(office) == ["casino.example"]

    (office.folder / "plain.txt").write_text("")
    office.approve("other.example")
    assert exported(office) == ["other.example"]


def test_alerts_and_status_go_on_when_everything_but_the_state_is_damaged(office):
    state = office.config.state_dir
    next(state.glob("backup-*")).unlink()
    (state / "decisions.db").write_text("junk")
    assert office.replay([tmg(0, "mp3fine.example", denied=True)]).alerts == 1
    assert exported(office) == ["casino.example"]
    assert isinstance(office.invoke("export", "--format", "plain").exception, ProxywatchError)

    office.configure(notify=[{"url": "syslog://"}])
    for name in ("model.npz", "notify.db"):
        (state / name).write_text("junk")
    told = office.ask("status"), "\n".join(problems_in(read_status(office.config)))
    assert all(f"{name} is damaged" in text for name in ("decisions.db", "model.npz", "notify.db") for text in told)
    assert "Lines       1 read" in told[0]
    (state / "decisions.db").unlink()
    assert "The model can't be read" in office.ask("report", "--out", "-")


def test_file_that_is_replaced_or_deleted_is_noticed(tmp_path):
    (file := tmp_path / "state.db").touch()
    with file.open(), sole_server(tmp_path) as server_lock:
        held = HeldFiles(file)
        held.check()
        server_lock.check()
        file.unlink()
        file.touch()
        (tmp_path / "serve.lock").unlink()
        for lost in (held, server_lock):
            with pytest.raises(StateLostError):
                lost.check()


def test_idle_connections_stop_neither_alerts_nor_scrapes(school):
    with school.running() as daemon, ExitStack() as idle:
        descriptors = Path(f"/proc/{daemon.process.pid}/fd")
        most = len(list(descriptors.iterdir())) + 45
        for _ in range(200):
            idle.enter_context(socket.create_connection(("127.0.0.1", school.port), timeout=5))
            assert len(list(descriptors.iterdir())) < most
        assert daemon.get("/health") == "ok\n"
        append(school.logs / "a.w3c", HEADER + tmg(0, "mp3fine.example", denied=True))
        eventually(school.alerts)


def test_daemon_expires_the_alert_log_when_it_is_told_to_as_the_image_does(school):
    setting = re.search(r"ENV (PROXYWATCH_ROTATE\w+)=(.+)", (Path(__file__).parents[2] / "Dockerfile").read_text())
    school.alert_log.write_text("{}\n")
    os.utime(school.alert_log, (0, 0))
    with school.running(env=[setting.groups()]):
        eventually(lambda: not list(school.folder.glob("alerts.jsonl*")))
