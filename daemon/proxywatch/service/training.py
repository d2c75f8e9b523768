"""Runs `train` in a process of its own when that is due. The reloader takes up the model that it writes."""

import os
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path

from proxywatch.background import in_background
from proxywatch.detect.modelinfo import read_info
from proxywatch.engine.engine import Engine
from proxywatch.errors import ProxywatchError
from proxywatch.service.journal import log
from proxywatch.service.metrics import Metrics
from proxywatch.service.schedule import Attempts, has_enough_history, is_due
from proxywatch.times import SECOND, in_words

_LOOK_EVERY = 2.0
_TIME_LIMIT = 12 * 3600
_LINES_LOGGED = 3


class _Child:
    def __init__(self, config_file: Path, model: Path) -> None:
        self.model = model
        self.started = time.monotonic()
        words = ["train", "--config", str(config_file), "--out", str(model)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "proxywatch.service.tethered", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},  # so that its last words come last
            text=True,
            errors="replace",
            process_group=0,  # out of reach of Ctrl-C, which is for the daemon to act on
        )
        self.ending: Future[tuple[int, list[str]]] = in_background(self._wait)

    def _wait(self) -> tuple[int, list[str]]:
        with self._process as process:
            assert process.stdout
            said = [line.strip() for line in process.stdout if line.strip()]
            return process.wait(), said

    def kill(self) -> None:
        self._process.kill()


class SelfTraining:
    def __init__(self, config_file: Path, engine: Engine, metrics: Metrics) -> None:
        self._config_file = config_file.absolute()
        self._engine = engine
        self._metrics = metrics
        self._started = self._next_look = time.monotonic()
        self._attempts = Attempts()
        self._child: _Child | None = None

    def attend(self) -> None:
        now, settings = time.monotonic(), self._engine.rules.config.training
        if self._child and self._child.ending.done():
            self._conclude(self._child)
            self._child = None
        elif self._child:
            if not settings.automatic or now - self._child.started > _TIME_LIMIT:
                self._child.kill()
        elif settings.automatic and now >= max(self._next_look, self._started + settings.delay.total_seconds()):
            self._next_look = now + _LOOK_EVERY
            if self._claim_turn():
                self._begin()
        self._metrics.training.set(bool(self._child))

    def close(self) -> None:
        if self._child:
            self._child.kill()

    def _claim_turn(self) -> bool:
        """An attempt is on disk before it begins, so that a daemon which keeps restarting doesn't keep training."""
        state, rules, now = self._engine.state, self._engine.rules, time.time()
        trained_at = rules.model.trained_at.timestamp() if rules.model.trained_at else None
        with state.explained():
            attempts = Attempts(*state.note("training", ()))
            if not is_due(now, trained_at, rules.config.training.every.total_seconds(), attempts):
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
            self._child = _Child(self._config_file, self._engine.rules.config.model_path)
        except OSError as error:
            self._report_setback("failed", [f"cannot start a process: {error.strerror}"])
        else:
            log.info("training started", attempt=self._attempts.made)

    def _conclude(self, child: _Child) -> None:
        status, said = child.ending.result()
        if status:
            self._report_setback("failed", [f"ended by signal {-status}"] if status < 0 else _complaint(said))
        elif self._is_new(child.model):
            self._metrics.trainings.labels("written").inc()
            log.info("training finished", model=str(child.model), took=in_words(time.monotonic() - child.started))
        else:
            self._report_setback("refused", said[-1:])

    def _is_new(self, model: Path) -> bool:
        try:
            trained_at = read_info(model).trained_at
        except ProxywatchError:
            return False
        return trained_at is not None and trained_at.timestamp() != self._attempts.to_replace

    def _report_setback(self, result: str, why: list[str]) -> None:
        self._metrics.trainings.labels(result).inc()
        log.warning(f"training {result}; the model stays", why=" ".join(why), retry_in=in_words(self._attempts.pause))


def _complaint(said: list[str]) -> list[str]:
    """Returns the command's error message, or else the last line of a crash."""
    starts = [place for place, line in enumerate(said) if line.startswith("proxywatch: ")]
    return said[starts[0] : starts[0] + _LINES_LOGGED] if starts else said[-1:]
