"""The run loop: take a batch, commit it, deliver its alerts, and see to reloads, ranking and training in between."""

import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.times import TimeBudget
from proxywatch.config.load import load_config
from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import Engine
from proxywatch.service.expiry import Expiry
from proxywatch.service.exports import Exports
from proxywatch.service.health import Health
from proxywatch.service.http import serving
from proxywatch.service.log import InputLog, log, log_criteria
from proxywatch.service.metrics import Metrics
from proxywatch.service.reloader import Reloaded, Reloader, stamp
from proxywatch.service.sources import Sources
from proxywatch.service.systemd import Signals, notify
from proxywatch.service.training import SelfTraining
from proxywatch.store.alert_log import check_writable, rotate
from proxywatch.store.database import CannotWriteError
from proxywatch.store.decisions import safeguard
from proxywatch.store.lock import HeldFiles, WriterLock, sole_writer
from proxywatch.store.state import State

_TICK = 0.25
_RANKING_SHARE = 1 / 60  # of the time, however much evidence there is
_RANKING_SAVED_UP = 60.0
_QUICK_ENOUGH_TO_RANK_AT_EXIT = 0.5
_FIRST_POLL_PATIENCE = 3.0
_ROTATE_EVERY = 60.0

Result = TypeVar("Result")


class _StoppedError(Exception):
    """Told to stop while waiting for disk space."""


def run(config_file: Path, signals: Signals) -> None:
    config = load_config(config_file)
    with sole_writer(config.state_dir) as lock, closing(State(config.state_dir, write=True)) as state:
        held = HeldFiles(lock.path, state.path)
        loaded = stamp(config_file, config)
        engine = Engine(state, Criteria.load(config))
        check_writable(config.alert_log)
        signals.defer()
        try:
            with closing(Reloader(config_file, engine.criteria, loaded)) as reloader, suppress(_StoppedError):
                Daemon(config_file, engine, reloader, signals, lock, held).run()
        except ProxywatchError:
            # If the state was deleted, the decisions are nowhere else by now.
            safeguard(config.state_dir, engine.criteria.history.decisions)
            raise
    log.info("stopped")


class Daemon:
    def __init__(
        self, config_file: Path, engine: Engine, reloader: Reloader, signals: Signals, lock: WriterLock, held: HeldFiles
    ) -> None:
        self._engine = engine
        self._lock = lock
        self._held = held
        self._reloader = reloader
        self._signals = signals
        self._input_log = InputLog()
        self._exports = Exports()
        self._metrics = Metrics(lambda: engine.criteria.config)
        self._health = Health(engine, self._metrics, self._exports)
        self._training = SelfTraining(config_file, engine, self._metrics)
        self._ranking, self._ranking_took = TimeBudget(_RANKING_SHARE, _RANKING_SAVED_UP), 0.0
        self._ranking.spend(time.monotonic(), 0)
        self._catching_up = False
        self._expiry = Expiry(engine)
        # For where there is no logrotate, as in the image.
        self._rotation_due = 0.0 if os.environ.get("PROXYWATCH_ROTATE_ALERTS") == "1" else math.inf

    def run(self) -> None:
        with ExitStack() as stack:
            self._follow_sources()
            stack.callback(lambda: self._sources.stop())
            stack.callback(self._training.close)
            config = self._engine.criteria.config
            if config.metrics.listen:
                stack.enter_context(serving(config.metrics.listen, self._metrics.registry, self._health.health_error))
            log_criteria(self._engine.criteria)
            self._exports.refresh(self._engine.criteria)
            log.info(
                "started", sources=[str(source.path) for source in config.sources], alert_log=str(config.alert_log)
            )
            notify("READY=1")
            self._persist(self._engine.deliver)
            while not self._signals.stop:
                self._rotate_alert_log()
                self._take_batch(_TICK)
                self._maintain()
            with suppress(CannotWriteError):
                if self._engine.proposals_are_stale and self._ranking_took < _QUICK_ENOUGH_TO_RANK_AT_EXIT:
                    self._engine.propose()
                self._health.save(self._sources)

    def _follow_sources(self) -> None:
        self._sources = self._persist(lambda: Sources(self._engine.criteria.config.sources, self._engine.state))
        self._health.begin(self._sources)
        if self._sources.any_is_new:
            # Lines written once we say that we are ready must not be taken for history.
            self._take_batch(_FIRST_POLL_PATIENCE)

    def _take_batch(self, timeout: float) -> None:
        batch = self._sources.next(timeout)
        self._catching_up = bool(batch and batch.more)
        if batch:
            results = self._persist(lambda: self._engine.process(batch))
            self._persist(self._engine.deliver)
            self._metrics.count(batch, results)
            self._input_log.batch(batch, results)
            self._health.note_log_time()

    def _rotate_alert_log(self) -> None:
        """Only once all alerts are delivered, since the log's end is what tells how far an interrupted append got."""
        if time.monotonic() >= self._rotation_due:
            self._rotation_due = time.monotonic() + _ROTATE_EVERY
            config = self._engine.criteria.config
            try:
                rotate(config.alert_log, time.time(), config.retention.total_seconds())
            except CannotWriteError as error:
                log.error("old alerts could not be deleted; still trying", error=str(error))

    def _maintain(self) -> None:
        if self._lock.lend_if_asked(while_waiting=lambda: notify("WATCHDOG=1", "STATUS=Paused for `forget`")):
            log.info("paused while a client was forgotten")
            self._engine.drop_memory()
            self._rank_soon()
        if self._signals.take_hangup():
            self._reloader.reload_all()
        while reloaded := self._reloader.result():
            self._apply(reloaded)
        if not self._catching_up:  # in a backlog the log is not silent, however old its lines are
            self._persist(self._expiry.attend)
        self._exports.retry(self._engine.criteria)
        # In a backlog, ranking leaves its saved-up time unspent, so that it can run as soon as the backlog ends.
        due = self._ranking.due + _RANKING_SAVED_UP * self._catching_up
        if self._engine.proposals_are_stale and time.monotonic() >= due:
            started = time.monotonic()
            self._persist(self._engine.propose)
            self._ranking_took = time.monotonic() - started
            self._ranking.spend(started, self._ranking_took)
            self._health.count_proposals()
        self._persist(self._training.attend)
        self._input_log.problems(chain(*self._sources.problems().values()))
        self._persist(lambda: self._health.heartbeat(self._sources))

    def _rank_soon(self) -> None:
        self._ranking.due = min(self._ranking.due, time.monotonic())

    def _apply(self, reloaded: Reloaded) -> None:
        sources_changed = reloaded.criteria.config.sources != self._engine.criteria.config.sources
        if reloaded.parts:
            self._engine.use(reloaded.criteria)
            self._exports.refresh(reloaded.criteria)
            self._rank_soon()
        if sources_changed:
            self._sources.stop()
            self._follow_sources()
        if reloaded.parts:
            log.info("reloaded", parts=reloaded.parts)
        if {"lists", "model"} & set(reloaded.parts):
            log_criteria(reloaded.criteria)
        for error in reloaded.errors:
            log.error("reload failed; the last good version stays in force", error=error)
        if reloaded.need_restart:
            log.warning("these settings take effect only at a restart", keys=reloaded.need_restart)
        self._health.reload_errors = reloaded.errors
        self._metrics.restart_needed.set(bool(reloaded.need_restart))

    def _persist(self, write: Callable[[], Result]) -> Result:
        """Tries until the disk takes it. Meanwhile nothing is consumed, so nothing is lost."""
        while True:
            self._held.check()
            try:
                result = write()
            except CannotWriteError as error:
                if not self._health.stalled:
                    log.error("stalled; no lines are read until this can be written", error=str(error))
                self._health.stall(str(error))
                if self._signals.stop:
                    raise _StoppedError from None
                time.sleep(_TICK)
            else:
                if self._health.stalled:
                    log.info("writing works again")
                    self._health.stall(None)
                return result
