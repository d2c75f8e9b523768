"""How the daemon is doing, told to Prometheus, systemd and `status`."""

import time
from itertools import chain

from proxywatch.base.times import SECOND
from proxywatch.base.words import counted, in_bytes
from proxywatch.engine.engine import Engine
from proxywatch.review.proposals import pending_proposals
from proxywatch.service.exports import Exports
from proxywatch.service.metrics import Metrics
from proxywatch.service.sources import Sources
from proxywatch.service.systemd import notify

_HEARTBEAT_EVERY = 1.0
_STUCK_AFTER = 60.0
_BEHIND_BYTES = 1_000_000


class Health:
    def __init__(self, engine: Engine, metrics: Metrics, exports: Exports) -> None:
        self.stalled: str | None = None
        self.reload_errors: list[str] = []
        self._engine = engine
        self._metrics = metrics
        self._exports = exports
        self._last_heartbeat = time.monotonic() - _HEARTBEAT_EVERY
        self._saved: object = None
        self._log_time = 0.0
        self._pending = 0

    def health_error(self) -> str | None:
        if self.stalled:
            return "stalled: the state or the alert log can't be written"
        return "the run loop is stuck" if time.monotonic() - self._last_heartbeat > _STUCK_AFTER else None

    def note_log_time(self) -> None:
        if (now := self._engine.log_time) is not None:
            self._log_time = now / SECOND
            self._metrics.log_time.set(self._log_time)

    def count_proposals(self) -> None:
        state = self._engine.state
        with state.explained():
            self._pending = len(pending_proposals(state, self._engine.criteria.config))
            self._metrics.open_windows.set(state.note("open_windows", 0))
        self._metrics.proposals_pending.set(self._pending)

    def stall(self, why: str | None) -> None:
        self.stalled, self._last_heartbeat = why, time.monotonic()
        self._metrics.stalled.set(bool(why))
        # A restart would not free any space, so the watchdog is still fed.
        notify("WATCHDOG=1", f"STATUS={f'Stalled: {why}' if why else 'Following'}")

    def heartbeat(self, sources: Sources) -> None:
        """Called from the loop that does the work, so that the watchdog notices if that hangs."""
        metrics, lag = self._metrics, sources.lag()
        metrics.lag_bytes.set(lag)
        metrics.lag_seconds.set(max(0.0, time.time() - self._log_time) if lag and self._log_time else 0)
        metrics.reload_ok.set(not self.reload_errors)
        metrics.export_ok.set(not self._exports.errors)
        if time.monotonic() - self._last_heartbeat < _HEARTBEAT_EVERY:
            return
        self._last_heartbeat = time.monotonic()
        self._update_gauges(sources)
        notify("WATCHDOG=1", f"STATUS={self._status_line(sources)}")
        self.save(sources)

    def begin(self, sources: Sources) -> None:
        """Leaves no series of the sources that were followed before."""
        self._metrics.rejected_share.clear()
        self._metrics.source_problems.clear()
        self._update_gauges(sources)
        self.count_proposals()

    def _update_gauges(self, sources: Sources) -> None:
        metrics, trained_at = self._metrics, self._engine.criteria.model.trained_at
        metrics.model_trained.set(trained_at.timestamp() if trained_at else 0)
        with self._engine.state.explained():
            shares = self._engine.state.note("rejected_shares", {})
        for source, problems in sources.problems().items():
            lines, rejected = shares.get(source, (0, 0))
            label = source.encode(errors="replace").decode()  # one that isn't Unicode would break the whole scrape
            metrics.rejected_share.labels(label).set(rejected / max(lines, 1))
            metrics.source_problems.labels(label).set(len(problems))

    def _status_line(self, sources: Sources) -> str:
        progress = f"Catching up, {in_bytes(lag)} behind" if (lag := sources.lag()) > _BEHIND_BYTES else "Following"
        failed_reloads = (f"reload failed: {error}" for error in self.reload_errors)
        troubles = [*failed_reloads, *chain(*sources.problems().values()), *self._exports.errors]
        return "; ".join([progress, f"{counted(self._pending, 'proposal')} pending", *troubles[:1]])

    def save(self, sources: Sources) -> None:
        report = {
            "problems": sources.problems(),
            "copies": sources.fully_read(),
            "reload_errors": self.reload_errors,
            "export_errors": self._exports.errors,
        }
        if report != self._saved:
            with self._engine.state.transaction():
                self._engine.state.set_note("daemon", report)
            self._saved = report
