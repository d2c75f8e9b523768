"""Runs `train` in a process of its own when that is due. The reloader takes up the model that it writes."""

import os
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.threads import in_background
from proxywatch.base.times import SECOND, in_words
from proxywatch.engine.engine import Engine
from proxywatch.models.file import read_info
from proxywatch.service.log import log
from proxywatch.service.metrics import Metrics

_CHECK_EVERY = 2.0
_TIME_LIMIT = 12 * 3600
_LINES_LOGGED = 3


class _Child:
    def __init__(self, config_file: Path, model: Path) -> None:
        self.model = model
        self.started = time.monotonic()
        words = ["train", "--config", str(config_file), "--out", str(model)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "proxywatch.service.train_process", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},  # so that its error comes last
            text=True,
            errors="replace",
            process_group=0,  # out of reach of Ctrl-C, which is for the daemon to act on
        )
        self.ending: Future[tuple[int, list[str]]] = in_background(self._wait)

    def _wait(self) -> tuple[int, list[str]]:
        with self._process as process:
            assert process.stdout
            output = [line.strip() for line in process.stdout if line.strip()]
            return process.wait(), output

    def kill(self) -> None:
        self._process.kill()


class SelfTraining:
    def __init__(self, config_file: Path, engine: Engine, metrics: Metrics) -> None:
        self._config_file = config_file.absolute()
        self._engine = engine
        self._metrics = metrics
        self._started = self._next_check = time.monotonic()
        self._attempts = Attempts()
        self._child: _Child | None = None

    def attend(self) -> None:
        now, settings = time.monotonic(), self._engine.criteria.config.training
        if self._child and self._child.ending.done():
            self._conclude(self._child)
            self._child = None
        elif self._child:
            if not settings.automatic or now - self._child.started > _TIME_LIMIT:
                self._child.kill()
        elif settings.automatic and now >= max(self._next_check, self._started + settings.delay.total_seconds()):
            self._next_check = now + _CHECK_EVERY
            if self._claim_turn():
                self._begin()
        self._metrics.training.set(bool(self._child))

    def close(self) -> None:
        if self._child:
            self._child.kill()

    def _claim_turn(self) -> bool:
        """An attempt is on disk before it begins, so that a daemon which keeps restarting doesn't keep training."""
        state, criteria, now = self._engine.state, self._engine.criteria, time.time()
        trained_at = criteria.model.trained_at.timestamp() if criteria.model.trained_at else None
        with state.explained():
            attempts = Attempts(*state.note("training", ()))
            if not is_due(now, trained_at, criteria.config.training.every.total_seconds(), attempts):
                return False
            log_seconds = (state.note("log_time", 0) - state.note("history_start", 0)) / SECOND
            if not has_enough_history(log_seconds, state.counts().get("destinations", 0)):
                return False
        self._attempts = attempts.plus_one(now, trained_at)
        with state.transaction():
            state.set_note("training", self._attempts)
        return True

    def _begin(self) -> None:
        try:
            self._child = _Child(self._config_file, self._engine.criteria.config.model_path)
        except OSError as error:
            self._report_failure("failed", [f"cannot start a process: {error.strerror}"])
        else:
            log.info("training started", attempt=self._attempts.made)

    def _conclude(self, child: _Child) -> None:
        status, output = child.ending.result()
        if status:
            self._report_failure("failed", [f"ended by signal {-status}"] if status < 0 else _error_in(output))
        elif self._is_new(child.model):
            self._metrics.trainings.labels("written").inc()
            log.info("training finished", model=str(child.model), took=in_words(time.monotonic() - child.started))
        else:
            self._report_failure("refused", output[-1:])

    def _is_new(self, model: Path) -> bool:
        try:
            trained_at = read_info(model).trained_at
        except ProxywatchError:
            return False
        return trained_at is not None and trained_at.timestamp() != self._attempts.to_replace

    def _report_failure(self, result: str, why: list[str]) -> None:
        self._metrics.trainings.labels(result).inc()
        log.warning(f"training {result}; the model stays", why=" ".join(why), retry_in=in_words(self._attempts.pause))


def _error_in(output: list[str]) -> list[str]:
    """Returns the command's error message, or else the last line of a crash."""
    starts = [place for place, line in enumerate(output) if line.startswith("proxywatch: ")]
    return output[starts[0] : starts[0] + _LINES_LOGGED] if starts else output[-1:]


# A model of less than a day's traffic would find the rest of the day odd.
_LEAST_LOG_SECONDS = 86_400
_LEAST_DESTINATIONS = 1000
_FIRST_RETRY = 3600
_LONGEST_RETRY = 86_400


class Attempts(NamedTuple):
    """Trainings begun since the model in force was written. One that a crash cut short counts too."""

    made: int = 0
    last_at: float = 0.0
    to_replace: float | None = None  # when that model was trained

    def plus_one(self, now: float, trained_at: float | None) -> "Attempts":
        return Attempts(self.made + 1 if trained_at == self.to_replace else 1, now, trained_at)

    @property
    def pause(self) -> int:
        return min(_FIRST_RETRY << (self.made - 1), _LONGEST_RETRY) if self.made else 0


def has_enough_history(log_seconds: float, destinations: int) -> bool:
    return log_seconds >= _LEAST_LOG_SECONDS and destinations >= _LEAST_DESTINATIONS


def is_due(now: float, trained_at: float | None, every: float, attempts: Attempts) -> bool:
    """A time far ahead is from a clock that was wrong, and must not put training off until then."""
    is_stale = trained_at is None or abs(now - trained_at) >= every
    return is_stale and abs(now - attempts.last_at) >= attempts.pause
