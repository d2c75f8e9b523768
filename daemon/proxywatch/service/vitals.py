"""How the daemon is doing, told to Prometheus, systemd and `status`."""

import time

from proxywatch.engine.engine import Engine
from proxywatch.review.pending import pending_proposals
from proxywatch.service.metrics import Metrics
from proxywatch.service.sources import Sources
from proxywatch.service.systemd import notify
from proxywatch.tail.batch import Batch
from proxywatch.units import counted, in_bytes

_BEAT = 1.0
_CALLED_STUCK_AFTER = 60.0


class Vitals:
    def __init__(self, engine: Engine, metrics: Metrics) -> None:
        self.stalled: str | None = None
        self.reload_errors: list[str] = []
        self._engine = engine
        self._metrics = metrics
        self._beaten = time.monotonic() - _BEAT
        self._saved: object = None
        self._log_time: float | None = None
        self._pending = 0

    def ailment(self) -> str | None:
        if self.stalled:
            return "stalled: the state or the alert log can't be written"
        return "the run loop is stuck" if time.monotonic() - self._beaten > _CALLED_STUCK_AFTER else None

    def note(self, batch: Batch) -> None:
        if len(batch.requests):
            self._log_time = (
                batch.requests["time"].tail(9).to_physical().sort()[min(9, len(batch.requests)) // 2] / 1000
            )
            self._metrics.log_time.set(self._log_time or 0)

    def count_proposals(self) -> None:
        state = self._engine.state
        with state.explained():
            self._pending = len(pending_proposals(state, self._engine.rules.config))
            self._metrics.open_windows.set(state.note("open_windows", 0))
        self._metrics.proposals_pending.set(self._pending)

    def stall(self, why: str | None) -> None:
        self.stalled, self._beaten = why, time.monotonic()
        self._metrics.stalled.set(bool(why))
        # A restart would not free any space, so the watchdog is still fed.
        notify("WATCHDOG=1", f"STATUS={f'Stalled: {why}' if why else 'Following'}")

    def beat(self, sources: Sources) -> None:
        """Called from the loop that does the work, so that the watchdog notices if that hangs."""
        metrics, lag = self._metrics, sources.lag()
        metrics.lag_bytes.set(lag)
        metrics.lag_seconds.set(max(0.0, time.time() - self._log_time) if lag and self._log_time else 0)
        metrics.reload_ok.set(not self.reload_errors)
        if time.monotonic() - self._beaten < _BEAT:
            return
        self._beaten = time.monotonic()
        trained_at = self._engine.rules.model.trained_at
        metrics.model_trained.set(trained_at.timestamp() if trained_at else 0)
        with self._engine.state.explained():
            shares = self._engine.state.note("rejected_shares", {})
        for source, problems in sources.problems().items():
            lines, rejected = shares.get(source, (0, 0))
            metrics.rejected_share.labels(source).set(rejected / max(lines, 1))
            metrics.source_problems.labels(source).set(len(problems))
        progress = f"Catching up, {in_bytes(lag)} behind" if lag else "Following"
        notify("WATCHDOG=1", f"STATUS={progress}; {counted(self._pending, 'proposal')} pending")
        self.save(sources)

    def forget_sources(self) -> None:
        self._metrics.rejected_share.clear()
        self._metrics.source_problems.clear()

    def save(self, sources: Sources) -> None:
        report = {"problems": sources.problems(), "copies": sources.fully_read(), "reload_errors": self.reload_errors}
        if report != self._saved:
            with self._engine.state.transaction():
                self._engine.state.set_note("daemon", report)
            self._saved = report
