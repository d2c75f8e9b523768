"""Takes batches. Bookmarks, destinations, the recent past and alerts commit together or not at all."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.alerts.alert import Alert
from proxywatch.alerts.behaviour.watch import Watch
from proxywatch.alerts.causes import find_hits
from proxywatch.base.frames import where
from proxywatch.base.times import FOREVER, from_seconds, milliseconds
from proxywatch.engine.alerting import raise_alerts, watch_machines
from proxywatch.engine.criteria import Criteria
from proxywatch.engine.intake import Intake
from proxywatch.engine.proposing import drop_help_visits, propose, settle
from proxywatch.store import windows
from proxywatch.store.alert_log import deliver
from proxywatch.store.machines import StoredMachines
from proxywatch.store.retention import Retention, empty_write_ahead_log
from proxywatch.store.state import State, save_bookmarks
from proxywatch.store.usage import add_usage
from proxywatch.tail.batch import Batch
from proxywatch.visits.clock import LONG_RUN, LogClock, history_start
from proxywatch.visits.recent import LONGEST_SPAN, Recent, as_records
from proxywatch.visits.usage import adds_to_usage, sum_usage
from proxywatch.visits.visit import VISIT, is_excused, watched

LIMITS = {
    "model_alerts": "one machine raised too many model alerts in a window; the rest were dropped",
    "windows": "one client opened too many windows in an hour; the rest were not opened",
    "window_sites": "one client's windows held too many sites in an hour, and were left out of the evidence",
}


@dataclass
class Results:
    alerts: list[Alert] = field(default_factory=list)
    scores: list[pl.DataFrame] = field(default_factory=list)  # of the new destinations
    held: Counter[str] = field(default_factory=Counter)  # hits that raised no alert, by rule
    over_limits: Counter[str] = field(default_factory=Counter)  # by limit


class _Memory(NamedTuple):
    """What is kept between batches. All of it can be rebuilt from the state."""

    recent: Recent
    intake: Intake
    watch: Watch


class Engine:
    def __init__(self, state: State, criteria: Criteria) -> None:
        self.state = state
        self.criteria = criteria
        self.proposals_are_stale = True
        self.log_time: int | None = None  # after the last batch
        self._may_hold_help_visits = True
        self._write_ahead_log_is_clean = False  # a process before this one may have been killed
        self._in_memory: _Memory | None = None

    def use(self, criteria: Criteria) -> None:
        self.criteria, self.proposals_are_stale, self._may_hold_help_visits = criteria, True, True
        if self._in_memory:
            self._in_memory = self._in_memory._replace(intake=Intake(self.state, criteria))

    def drop_memory(self) -> None:
        """For when another process has written the state."""
        self._in_memory, self.proposals_are_stale = None, True

    def process(self, batch: Batch) -> Results:
        """After an error nothing has changed, and the same batch can be given again. Call `deliver` next."""
        results = Results()
        with self._transaction() as (recent, *_):
            self.state.fit_cache()
            if len(requests := watched(batch.requests, self.criteria.ignored, self.criteria.config.networks)):
                self._take_all(requests, results)
            save_bookmarks(self.state, map(vars, batch.bookmarks))
            if batch.history:
                self.state.set_note("history", self.state.note("history", {}) | batch.history)
            self.state.add_counts(_counts(batch, results))
            self._note_rejected_shares(batch)
        self.log_time = recent.now()
        return results

    def deliver(self) -> None:
        deliver(self.state, self.criteria.config.alert_log)
        if not self._write_ahead_log_is_clean:
            self._write_ahead_log_is_clean = empty_write_ahead_log(self.state)

    def expire(self) -> None:
        """For a log that is quiet or silent. It is cheap when nothing is due."""
        with self._transaction() as (recent, *_):
            if recent.now() is not None:
                retention = self._retention()
                retention.note_misdated(recent.segments, recent.clock.confirmed)
                if retention.expire_by_silence():
                    self._after_expiry(recent.clock)
        self.deliver()

    def rebuild_after_expiry(self) -> None:
        """Rids the files of the last copies of what has expired. It takes seconds on a large state."""
        with self.state.explained():
            if not self.state.note("needs_rebuilding"):
                return
        self._write_ahead_log_is_clean = False
        self.state.rebuild()
        with self.state.transaction():
            self.state.set_note("needs_rebuilding", False)
        self.deliver()

    def propose(self) -> None:
        """Brings the proposals up to date. They are derived from the state, so it doesn't matter how often."""
        with self._transaction() as (recent, *_):
            propose(self.state, self.criteria, recent)
        self.proposals_are_stale = False

    @contextmanager
    def _transaction(self) -> Iterator[_Memory]:
        try:
            with self.state.transaction():
                if self._may_hold_help_visits:
                    recent = self._loaded().recent
                    if drop_help_visits(self.state, self.criteria, recent):
                        self._in_memory = self._load(recent.clock)
                yield self._loaded()
            self._may_hold_help_visits = False
        except BaseException:
            self._in_memory = None  # it is ahead of the state now
            raise

    def _loaded(self) -> _Memory:
        if not self._in_memory:
            self._in_memory = self._load(LogClock(**self.state.note("clock", {})))
            recent = self._in_memory.recent
            # Format 1 stored no clock, so it is rebuilt from the recent past.
            if recent.now() is None and len(starts := recent.between(-FOREVER, FOREVER)["start"]):
                retention = self._retention()
                recent.clock.advance(starts, retention.real_time)
                retention.note_log_time(recent.clock, -FOREVER)
                self.state.set_note("earliest", -FOREVER)
        return self._in_memory

    def _load(self, clock: LogClock) -> _Memory:
        began = dict(self.state.note("segments", ()))
        recent = Recent(windows.read_recent(self.state), self.state.note("settled", 0), began, clock)
        return _Memory(recent, Intake(self.state, self.criteria), Watch(StoredMachines(self.state)))

    def _retention(self) -> Retention:
        return Retention(self.state, milliseconds(self.criteria.config.retention), from_seconds(time.time()))

    def _take_all(self, requests: pl.DataFrame, results: Results) -> None:
        """Stops at each line that ends a segment or makes expiry due, so that the cut between batches has no say."""
        clock, retention = self._loaded().recent.clock, self._retention()
        before = clock.confirmed
        now, confirmed = clock.advance(requests["start"].to_numpy(), retention.real_time)
        earliest = np.minimum(np.minimum.accumulate(confirmed), self.state.note("earliest", FOREVER))
        # Visits must have settled by the time that they expire.
        span, done = min(LONGEST_SPAN, retention.period // 4), 0
        while done < len(requests):
            recent = self._loaded().recent
            until_closed = recent.open.room_for(now[done:], span)
            until_expiry = retention.lines_until_due(confirmed[done:], earliest[done:])
            count = min(until_closed or FOREVER, until_expiry or FOREVER, len(requests) - done)
            recent.expect(now[done : done + count])
            self._take(requests.slice(done, count), results)
            done += count
            if count in (until_closed, until_expiry):
                retention.note_misdated(recent.segments, int(confirmed[done - 1]))
            if count == until_closed:
                self._close_segment(results)
                retention.redate()
            self.state.set_note("segments", [(one.number, one.began) for one in recent.segments])
            if count == until_expiry and retention.expire_by_lines(int(confirmed[done - 1])):
                self._after_expiry(clock)
        retention.note_log_time(clock, before)
        self.state.set_note("clock", vars(clock))
        self.state.set_note("earliest", int(earliest[-1]))

    def _after_expiry(self, clock: LogClock) -> None:
        self._in_memory, self.proposals_are_stale, self._write_ahead_log_is_clean = self._load(clock), True, False

    def _note_history_start(self, requests: pl.DataFrame, taken: int) -> None:
        if len(times := self.state.note("first_times", [])) == taken:
            times += requests["time"].to_physical().head(LONG_RUN - taken).to_list()
            self.state.set_note("first_times", times)
            self.state.set_note("history_start", history_start(times))

    def _take(self, requests: pl.DataFrame, results: Results) -> None:
        recent, intake, watch = self._loaded()
        if not recent.open.number and len(recent.open.visits) < LONG_RUN:
            self._note_history_start(requests, len(recent.open.visits))
        visits, new = intake.take(requests)
        records = as_records(visits)
        if len(counted := where(visits, adds_to_usage())):
            add_usage(self.state, *sum_usage(intake.name(counted)))
        hits = find_hits(visits, new, self.criteria.model, self.criteria.config.thresholds)
        hits = hits.with_columns_seq(intake.name(hits[VISIT.names()]))
        records["excused"][where(hits, is_excused())["row"]] = True
        findings = watch_machines(self.state, self.criteria, watch, visits, recent)
        raised = raise_alerts(self.state, self.criteria, hits, findings, recent, records)
        records["alerted"][raised.flagged_rows] = True
        results.alerts += raised.alerts
        results.held += raised.held
        results.over_limits["model_alerts"] += raised.held["limit"]
        recent.open.append(records)
        windows.append_recent(self.state, recent.open.number, records.data)

        self.proposals_are_stale = True
        results.scores.append(new["bpn", "detectors"])

    def _note_rejected_shares(self, batch: Batch) -> None:
        """Keeps, for each source, how many of about its last thousand lines were rejected."""
        shares = self.state.note("rejected_shares", {})
        for stats in batch.chunks_read:
            lines, rejected = shares.get(stats.source, (0, 0))
            kept = min(1.0, max(0, 1000 - stats.lines) / max(lines, 1))
            shares[stats.source] = lines * kept + stats.lines, rejected * kept + stats.lines_rejected
        self.state.set_note("rejected_shares", shares)

    def _close_segment(self, results: Results) -> None:
        recent = self._loaded().recent
        while segment := recent.next_to_settle():
            evidence, over_limits = settle(self.state, self.criteria, recent, [segment])
            windows.add_evidence(self.state, evidence)
            results.over_limits += over_limits
            recent.mark_settled(segment)
        windows.drop_recent_before(self.state, recent.segments[0].number)
        self.state.set_note("settled", recent.settled)
        recent.start_segment()


def _counts(batch: Batch, results: Results) -> Counter[str]:
    counts = Counter(alerts=len(results.alerts), destinations=sum(map(len, results.scores)), losses=len(batch.losses))
    counts["over_limits"] = results.over_limits.total()
    for stats in batch.chunks_read:
        counts["lines_read"] += stats.lines
        counts["lines_rejected"] += stats.lines_rejected
    return counts
