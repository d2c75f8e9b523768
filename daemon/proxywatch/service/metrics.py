"""What Prometheus scrapes. No label holds a client, a user, a destination or a log file's name."""

import math
from collections.abc import Callable
from importlib.metadata import version
from itertools import product

import numpy as np
import polars as pl
from prometheus_client import CollectorRegistry, Counter, Gauge, Info, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from proxywatch.alerts.alert import SEVERITIES
from proxywatch.alerts.causes import CAUSES
from proxywatch.alerts.holds import HOLDS
from proxywatch.config.schema import Config
from proxywatch.engine.engine import LIMITS, Results
from proxywatch.logs.rejections import REASONS
from proxywatch.review.status import notify_status
from proxywatch.tail.batch import Batch
from proxywatch.tail.poll import LOSSES

_SCORERS = ("bpn", "detectors")
_SCORE_BUCKETS = (0.5, 0.9, 0.99, 0.999, 0.9999, float("inf"))


class _Scores(Collector):
    """The library's histogram takes one value a call."""

    def __init__(self) -> None:
        self._counts = {scorer: np.zeros(len(_SCORE_BUCKETS), np.int64) for scorer in _SCORERS}
        self._sums = dict.fromkeys(_SCORERS, 0.0)

    def observe(self, scores: pl.DataFrame) -> None:
        for scorer in _SCORERS:
            values = scores[scorer].drop_nulls().to_numpy()
            self._counts[scorer] = self._counts[scorer] + (values[:, None] <= _SCORE_BUCKETS).sum(axis=0)
            self._sums[scorer] += float(values.sum())

    def collect(self) -> list[HistogramMetricFamily]:
        family = HistogramMetricFamily("proxywatch_score", "Scores of new destinations.", labels=["model"])
        for scorer, counts in self._counts.items():
            bounds = (str(bound).replace("inf", "+Inf") for bound in _SCORE_BUCKETS)
            family.add_metric([scorer], list(zip(bounds, counts.tolist(), strict=True)), self._sums[scorer])
        return [family]


class _Targets(Collector):
    """`serve` sends, but the daemon reports, so that a `serve` that has stopped shows too."""

    def __init__(self, config: Callable[[], Config] | None) -> None:
        self._config = config

    def collect(self) -> list[GaugeMetricFamily]:
        success = GaugeMetricFamily("proxywatch_notify_success", "Whether messages reach a target.", labels=["target"])
        waiting = GaugeMetricFamily("proxywatch_notify_waiting", "Urgent alerts yet to be sent.", labels=["target"])
        if self._config:
            for target in notify_status(self._config()):
                success.add_metric([target["name"]], not target["error"])
                waiting.add_metric([target["name"]], math.nan if target["waiting"] is None else target["waiting"])
        return [success, waiting]


class Metrics:
    def __init__(self, config: Callable[[], Config] | None = None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        Info("proxywatch_build", "The version.", registry=self.registry).info({"version": version("proxywatch")})
        self._scores = _Scores()
        self.registry.register(self._scores)
        self.registry.register(_Targets(config))

        self._lines = self._counter("lines", "Lines read, other than headers and blanks.")
        self._rejected = self._counter("lines_rejected", "Lines that did not parse.", reason=REASONS)
        self._losses = self._counter("losses", "Times that log data was gone for good.", reason=tuple(LOSSES))
        self._over_limit = self._counter("over_limit", "Things refused for being past a limit.", limit=tuple(LIMITS))
        self._destinations = self._counter("new_destinations", "Destinations seen for the first time.")
        self._alerts = self._counter(
            "alerts",
            "Alerts, by their first cause.",
            cause=tuple(CAUSES),
            severity=SEVERITIES,
            urgent=("true", "false"),
        )
        self._held = self._counter("held", "Hits that raised no alert, by the rule that held them.", rule=tuple(HOLDS))
        self.trainings = self._counter("trainings", "Automatic trainings.", result=("written", "refused", "failed"))

        self.lag_bytes = self._gauge("lag_bytes", "Bytes of log that are yet to be read.")
        self.lag_seconds = self._gauge("lag_seconds", "Age of the last line read while more are waiting, or else 0.")
        self.last_line = self._gauge("last_line_timestamp_seconds", "When a line was last read, or else the start.")
        self.log_time = self._gauge("log_timestamp_seconds", "The time in the last lines read.")
        self.rejected_share = self._gauge(
            "source_rejected_ratio", "Share of recent lines that did not parse.", "source"
        )
        self.source_problems = self._gauge("source_problems", "Things that keep a source from being read.", "source")
        self.open_windows = self._gauge("open_windows", "Clients with a follow-up window open.")
        self.proposals_pending = self._gauge("proposals_pending", "Proposals that await a decision.")
        self.model_trained = self._gauge("model_trained_timestamp_seconds", "When it was trained; 0 for the starter.")
        self.training = self._gauge("training", "1 while an automatic training runs.")
        self.restart_needed = self._gauge("restart_needed", "1 while an edited setting waits for a restart.")
        self.reload_ok = self._gauge("reload_success", "Whether the config, lists, model and decisions are read.")
        self.export_ok = self._gauge("export_success", "Whether every configured export is current.")
        self.stalled = self._gauge("stalled", "1 while the state or the alert log can't be written.")
        self.reload_ok.set(1)
        self.export_ok.set(1)
        self.last_line.set_to_current_time()

    def _counter(self, name: str, meaning: str, **labels: tuple[str, ...]) -> Counter:
        counter = Counter(f"proxywatch_{name}_total", meaning, list(labels), registry=self.registry)
        # A series that first appears at 1 is invisible to rate().
        for values in product(*labels.values()) if labels else ():
            counter.labels(*values)
        return counter

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"proxywatch_{name}", meaning, labels, registry=self.registry)

    def count(self, batch: Batch, results: Results) -> None:
        for stats in batch.chunks_read:
            self._lines.inc(stats.lines)
            if stats.lines:
                self.last_line.set_to_current_time()
            for reason, (count, _) in stats.rejected.items():
                self._rejected.labels(reason).inc(count)
        for loss in batch.losses:
            self._losses.labels(loss.reason).inc()
        for limit, count in results.over_limits.items():
            self._over_limit.labels(limit).inc(count)
        for rule, count in results.held.items():
            self._held.labels(rule).inc(count)
        for alert in results.alerts:
            self._alerts.labels(alert.detected_by[0], alert.severity, str(alert.urgent).lower()).inc()
        for scores in results.scores:
            self._destinations.inc(len(scores))
            self._scores.observe(scores)
