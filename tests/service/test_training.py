import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import Engine
from proxywatch.service.metrics import Metrics
from proxywatch.service.training import Attempts, SelfTraining, has_enough_history, is_due
from proxywatch.store.state import State
from tests.support.days import ordinary_days
from tests.support.deployment import Deployment, eventually, open_once_read
from tests.support.lines import append, tmg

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
def school(tmp_path):
    school = Deployment(tmp_path, training={"delay": "0s"})
    school.replay(ordinary_days(2))
    return school


@pytest.fixture
def logged():
    with capture_logs() as entries:
        yield entries


@pytest.fixture
def start():
    """Gives the daemon's trainer, as it is after a start, and its engine."""
    with ExitStack() as stack:

        def start(school):
            engine = Engine(
                stack.enter_context(closing(State(school.config.state_dir, True))), Criteria.load(school.config)
            )
            training = stack.enter_context(closing(SelfTraining(school.config_file, engine, Metrics())))
            training.attend()
            return training, engine

        yield start


def outcome(training, logged):
    return eventually(lambda: training.attend() or logged[1:], seconds=120)[0]


def test_daemon_trains_while_it_alerts_and_loads_the_result(school, start, logged):
    with school.running() as daemon:
        daemon.wait_for("training started")
        append(school.logs / "0.w3c", tmg(2 * 86_400, "mp3fine.example"))
        assert eventually(school.alerts)[0]["site"] == "mp3fine.example"
        # On a busy machine it gets a small share.
        assert eventually(lambda: daemon.metric("model_trained_timestamp_seconds"), seconds=600) > 0
        eventually(lambda: daemon.metric('trainings_total{result="written"}') == 1)
    start(school)
    assert logged == []


@pytest.mark.parametrize("settings", [{"automatic": False, "delay": "0s"}, {}], ids=["switched off", "just started"])
def test_training_waits_for_leave(school, start, logged, settings):
    school.configure(training=settings)
    start(school)
    assert logged == []


@pytest.mark.parametrize("lines", [ordinary_days(0.5, 3000), ordinary_days(3, 20)], ids=["hours", "a few lines"])
def test_training_waits_for_history(tmp_path, start, lines):
    school = Deployment(tmp_path, training={"delay": "0s"})
    school.replay(lines)
    with capture_logs() as logged:
        start(school)
    assert logged == []


def test_failure_is_logged_and_not_retried_at_the_next_start(school, start, logged):
    (school.logs / "0.w3c").unlink()
    failure = outcome(start(school)[0], logged)
    assert (failure["event"], failure["retry_in"]) == ("training failed; the model stays", "60 min")
    assert "too little traffic" in failure["why"]
    start(school)
    assert len(logged) == 2


def test_training_that_writes_no_model_counts_as_refused(school, start, logged, monkeypatch):
    stand_in = school.folder / "python"
    stand_in.write_text("#!/bin/sh\necho Read 5 requests.\necho The new model is clearly worse.\n")
    stand_in.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stand_in))
    refusal = outcome(start(school)[0], logged)
    assert (refusal["event"], refusal["why"]) == (
        "training refused; the model stays",
        "The new model is clearly worse.",
    )


def test_switching_it_off_ends_a_training(school, start, logged):
    training, engine = start(school)
    school.configure(training={"automatic": False})
    engine.use(Criteria.load(school.config))
    assert outcome(training, logged)["why"] == "ended by signal 9"


@needs_proc
def test_child_has_a_low_priority_and_dies_with_the_daemon(school):
    # The daemon gets this list once, and the child waits for it for ever.
    pipe = school.folder / "piracy.txt"
    pipe.unlink()
    os.mkfifo(pipe)
    daemon = school.start()
    try:
        with open_once_read(pipe) as listed:
            listed.write("mp3fine.example\n")
        daemon.wait_for("training started")
        (child,) = children(daemon.process.pid)
        eventually(lambda: os.getpriority(os.PRIO_PROCESS, child) == min(19, os.nice(0) + 10))
    finally:
        daemon.kill()
    eventually(lambda: not state_of(child), seconds=120)


HOUR, DAY, WEEK = 3600, 86_400, 604_800
NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("seconds", "destinations", "enough"), [(DAY, 1000, True), (8 * HOUR, 50_000, False), (WEEK, 300, False)]
)
def test_history_takes_both_time_and_traffic(seconds, destinations, enough):
    assert has_enough_history(seconds, destinations) == enough


@pytest.mark.parametrize(
    ("trained_at", "due"), [(None, True), (NOW - 6 * DAY, False), (NOW - WEEK, True), (NOW + 400 * DAY, True)]
)
def test_starter_old_and_postdated_models_are_due(trained_at, due):
    assert is_due(NOW, trained_at, WEEK, Attempts()) == due


def test_retries_back_off_to_one_a_day():
    attempts, hours = Attempts(), []
    for hour in range(100):
        if is_due(NOW + hour * HOUR, None, WEEK, attempts):
            attempts = attempts.plus_one(NOW + hour * HOUR, None)
            hours.append(hour)
    assert hours == [0, 1, 3, 7, 15, 31, 55, 79]


def test_new_model_ends_the_backing_off():
    assert Attempts(6, NOW - WEEK, None).plus_one(NOW, NOW - WEEK).pause == HOUR
