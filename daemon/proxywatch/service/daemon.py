"""The run loop: take a batch, commit it, deliver its alerts, and keep house in between."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from proxywatch.config.load import load_config
from proxywatch.engine.engine import Engine
from proxywatch.engine.rules import Rules
from proxywatch.service.exporting import keep_exports_current
from proxywatch.service.http import serving
from proxywatch.service.journal import Journal, log, log_rules
from proxywatch.service.metrics import Metrics
from proxywatch.service.reloader import Reloaded, Reloader, stamp
from proxywatch.service.signals import Signals
from proxywatch.service.sources import Sources
from proxywatch.service.systemd import notify
from proxywatch.service.training import SelfTraining
from proxywatch.service.vitals import Vitals
from proxywatch.store.alert_log import check_writable
from proxywatch.store.database import CannotWriteError
from proxywatch.store.lock import sole_writer
from proxywatch.store.state import State

_TICK = 0.25
# Ranking gets one part in this many of the time, however much evidence there is. A quiet daemon saves up a minute's.
_RANKING_SHARE = 60
_RANKING_SAVED_UP = 60.0
_QUICK_ENOUGH_TO_RANK_AT_EXIT = 0.5
_FIRST_LOOK_PATIENCE = 3.0

Result = TypeVar("Result")


class _StoppedError(Exception):
    """Told to stop while waiting for disk space."""


def run(config_file: Path, signals: Signals) -> None:
    config = load_config(config_file)
    with sole_writer(config.state_dir), closing(State(config.state_dir, write=True)) as state:
        loaded = stamp(config_file, config)
        engine = Engine(state, Rules.load(config))
        check_writable(config.alert_log)
        signals.defer()
        with closing(Reloader(config_file, engine.rules, loaded)) as reloader, suppress(_StoppedError):
            Daemon(config_file, engine, reloader, signals).run()
    log.info("stopped")


class Daemon:
    def __init__(self, config_file: Path, engine: Engine, reloader: Reloader, signals: Signals) -> None:
        self._engine = engine
        self._reloader = reloader
        self._signals = signals
        self._journal = Journal()
        self._metrics = Metrics()
        self._vitals = Vitals(engine, self._metrics)
        self._training = SelfTraining(config_file, engine, self._metrics)
        self._next_ranking, self._ranking_took = time.monotonic() - _RANKING_SAVED_UP, 0.0
        self._catching_up = False

    def run(self) -> None:
        with ExitStack() as stack:
            self._follow_sources()
            stack.callback(lambda: self._sources.stop())
            stack.callback(self._training.close)
            config = self._engine.rules.config
            if config.metrics.listen:
                stack.enter_context(serving(config.metrics.listen, self._metrics.registry, self._vitals.ailment))
            log_rules(self._engine.rules)
            self._vitals.export_errors = keep_exports_current(self._engine.rules)
            log.info(
                "started", sources=[str(source.path) for source in config.sources], alert_log=str(config.alert_log)
            )
            notify("READY=1")
            self._persist(self._engine.deliver)
            while not self._signals.stop:
                self._take_batch(_TICK)
                self._keep_house()
            with suppress(CannotWriteError):
                if self._engine.proposals_are_stale and self._ranking_took < _QUICK_ENOUGH_TO_RANK_AT_EXIT:
                    self._engine.propose()
                self._vitals.save(self._sources)

    def _follow_sources(self) -> None:
        self._sources = self._persist(lambda: Sources(self._engine.rules.config.sources, self._engine.state))
        self._vitals.begin(self._sources)
        if self._sources.is_first_start:
            # Lines written once we say that we are ready must not be taken for history.
            self._take_batch(_FIRST_LOOK_PATIENCE)

    def _take_batch(self, timeout: float) -> None:
        batch = self._sources.next(timeout)
        self._catching_up = bool(batch and batch.more)
        if batch:
            findings = self._persist(lambda: self._engine.process(batch))
            self._persist(self._engine.deliver)
            self._metrics.count(batch, findings)
            self._journal.batch(batch, findings)
            self._vitals.note(batch)

    def _keep_house(self) -> None:
        if self._signals.take_hangup():
            self._reloader.reload_all()
        while reloaded := self._reloader.result():
            self._apply(reloaded)
        # What was saved up is for the end of a backlog, and not for each batch of it.
        due = self._next_ranking + _RANKING_SAVED_UP * self._catching_up
        if self._engine.proposals_are_stale and time.monotonic() >= due:
            started = time.monotonic()
            self._persist(self._engine.propose)
            self._ranking_took = time.monotonic() - started
            paid_until = max(self._next_ranking, started - _RANKING_SAVED_UP)
            self._next_ranking = paid_until + _RANKING_SHARE * self._ranking_took
            self._vitals.count_proposals()
        self._persist(self._training.attend)
        self._journal.problems(chain(*self._sources.problems().values()))
        self._persist(lambda: self._vitals.beat(self._sources))

    def _apply(self, reloaded: Reloaded) -> None:
        sources_changed = reloaded.rules.config.sources != self._engine.rules.config.sources
        if reloaded.parts:
            self._engine.use(reloaded.rules)
            self._vitals.export_errors = keep_exports_current(reloaded.rules)
            self._next_ranking = min(self._next_ranking, time.monotonic())
        if sources_changed:
            self._sources.stop()
            self._follow_sources()
        if reloaded.parts:
            log.info("reloaded", parts=reloaded.parts)
        if {"lists", "model"} & set(reloaded.parts):
            log_rules(reloaded.rules)
        for error in reloaded.errors:
            log.error("reload failed; the last good version stays in force", error=error)
        if reloaded.need_restart:
            log.warning("these settings take effect only at a restart", keys=reloaded.need_restart)
        self._vitals.reload_errors = reloaded.errors
        self._metrics.restart_needed.set(bool(reloaded.need_restart))

    def _persist(self, write: Callable[[], Result]) -> Result:
        """Tries until the disk takes it. Meanwhile nothing is consumed, so nothing is lost."""
        while True:
            try:
                result = write()
            except CannotWriteError as error:
                if not self._vitals.stalled:
                    log.error("stalled; no lines are read until this can be written", error=str(error))
                self._vitals.stall(str(error))
                if self._signals.stop:
                    raise _StoppedError from None
                time.sleep(_TICK)
            else:
                if self._vitals.stalled:
                    log.info("writing works again")
                    self._vitals.stall(None)
                return result
