import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from proxywatch.engine.engine import Engine
from proxywatch.engine.rules import Rules
from proxywatch.service.metrics import Metrics
from proxywatch.service.training import SelfTraining
from proxywatch.store.state import State
from tests.support.days import ordinary_days
from tests.support.lines import append, tmg
from tests.support.site import Site, eventually, open_once_read

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="processes are looked up in /proc")


def children(pid):
    stats = (state_of(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [int(stat[0]) for stat in stats if stat and int(stat[2]) == pid]


def state_of(pid):
    """Returns the id, state and parent of a process that is still alive."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else (pid, state, parent)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, training={"delay": "0s"})
    site.replay(ordinary_days(2))
    return site


@pytest.fixture
def logged():
    with capture_logs() as entries:
        yield entries


@pytest.fixture
def start():
    """Gives the daemon's trainer, as it is after a start, and its engine."""
    with ExitStack() as stack:

        def start(site):
            engine = Engine(stack.enter_context(closing(State(site.config.state_dir, True))), Rules.load(site.config))
            training = stack.enter_context(closing(SelfTraining(site.config_file, engine, Metrics())))
            training.attend()
            return training, engine

        yield start


def outcome(training, logged):
    return eventually(lambda: training.attend() or logged[1:], seconds=120)[0]


def test_daemon_trains_while_it_alerts_and_loads_the_result(site, start, logged):
    with site.running() as daemon:
        daemon.wait_for("training started")
        append(site.logs / "0.w3c", tmg(2 * 86_400, "mp3fine.example"))
        assert eventually(site.alerts)[0]["site"] == "mp3fine.example"
        # On a busy machine it gets a small share.
        assert eventually(lambda: daemon.metric("model_trained_timestamp_seconds"), seconds=600) > 0
        eventually(lambda: daemon.metric('trainings_total{result="written"}') == 1)
    start(site)
    assert logged == []


@pytest.mark.parametrize("settings", [{"automatic": False, "delay": "0s"}, {}], ids=["switched off", "just started"])
def test_training_waits_for_leave(site, start, logged, settings):
    site.configure(training=settings)
    start(site)
    assert logged == []


@pytest.mark.parametrize("lines", [ordinary_days(0.5, 3000), ordinary_days(3, 20)], ids=["hours", "a few lines"])
def test_training_waits_for_history(tmp_path, start, lines):
    site = Site(tmp_path, training={"delay": "0s"})
    site.replay(lines)
    with capture_logs() as logged:
        start(site)
    assert logged == []


def test_failure_is_logged_and_not_retried_at_the_next_start(site, start, logged):
    (site.logs / "0.w3c").unlink()
    failure = outcome(start(site)[0], logged)
    assert (failure["event"], failure["retry_in"]) == ("training failed; the model stays", "60 min")
    assert "too little traffic" in failure["why"]
    start(site)
    assert len(logged) == 2


def test_training_that_writes_no_model_counts_as_refused(site, start, logged, monkeypatch):
    stand_in = site.folder / "python"
    stand_in.write_text("#!/bin/sh\necho Read 5 requests.\necho The new model is clearly worse.\n")
    stand_in.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stand_in))
    refusal = outcome(start(site)[0], logged)
    assert (refusal["event"], refusal["why"]) == (
        "training refused; the model stays",
        "The new model is clearly worse.",
    )


def test_switching_it_off_ends_a_training(site, start, logged):
    training, engine = start(site)
    site.configure(training={"automatic": False})
    engine.use(Rules.load(site.config))
    assert outcome(training, logged)["why"] == "ended by signal 9"


@needs_proc
def test_child_has_a_low_priority_and_dies_with_the_daemon(site):
    # The daemon gets this list once, and the child waits for it for ever.
    pipe = site.folder / "piracy.txt"
    pipe.unlink()
    os.mkfifo(pipe)
    daemon = site.start()
    try:
        with open_once_read(pipe) as listed:
            listed.write("mp3fine.example\n")
        daemon.wait_for("training started")
        (child,) = children(daemon.process.pid)
        eventually(lambda: os.getpriority(os.PRIO_PROCESS, child) == min(19, os.nice(0) + 10))
    finally:
        daemon.kill()
    eventually(lambda: not state_of(child), seconds=120)
