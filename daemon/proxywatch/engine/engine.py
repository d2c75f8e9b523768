"""Takes batches. Bookmarks, destinations, the recent past and alerts commit together or not at all."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from proxywatch.columns import where
from proxywatch.detect.alerts import Alert
from proxywatch.engine.alerting import over_threshold, raise_alerts
from proxywatch.engine.intake import Intake, browsing
from proxywatch.engine.proposing import propose
from proxywatch.engine.rules import Rules
from proxywatch.engine.settling import settle
from proxywatch.followup.recent import VISIT, Recent, Visits
from proxywatch.store import windows
from proxywatch.store.alert_log import deliver
from proxywatch.store.bookmarks import save_bookmarks
from proxywatch.store.harm import tally_harm
from proxywatch.store.retention import expire
from proxywatch.store.state import State
from proxywatch.tail.batch import Batch
from proxywatch.times import milliseconds

LIMITS = {
    "model_alerts": "one client raised too many model alerts in a window; the rest were dropped",
    "windows": "one client opened too many windows in an hour; the rest were not opened",
    "window_sites": "one client's windows held too many sites in an hour, and were left out of the evidence",
}


@dataclass
class Findings:
    alerts: list[Alert] = field(default_factory=list)
    scores: list[pl.DataFrame] = field(default_factory=list)  # of the new destinations
    over_limits: Counter[str] = field(default_factory=Counter)  # by limit


class Engine:
    def __init__(self, state: State, rules: Rules) -> None:
        self.state = state
        self.rules = rules
        self.proposals_are_stale = True
        self._memory: tuple[Recent, Intake] | None = None

    def use(self, rules: Rules) -> None:
        self.rules, self.proposals_are_stale = rules, True
        if self._memory:
            self._memory = self._memory[0], Intake(self.state, rules)

    def process(self, batch: Batch) -> Findings:
        """After an error nothing has changed, and the same batch can be given again. Call `deliver` next."""
        findings = Findings()
        with self._transaction() as (recent, _):
            requests = browsing(batch.requests, self.rules)
            while len(requests):
                room = recent.open.room_for(requests["start"].to_numpy())
                self._take(requests.head(room), findings)
                requests = requests.slice(room)
                if recent.open.is_full:
                    self._close_segment(findings)
            save_bookmarks(self.state, map(vars, batch.bookmarks))
            if batch.history:
                self.state.set_note("history", self.state.note("history", {}) | batch.history)
            self.state.add_counts(_counts(batch, findings))
            self._note_rejected_shares(batch)
        return findings

    def deliver(self) -> None:
        deliver(self.state, self.rules.config.alert_log)

    def propose(self) -> None:
        """Brings the proposals up to date. They are derived from the state, so it doesn't matter how often."""
        with self._transaction() as (recent, _):
            propose(self.state, self.rules, recent)
        self.proposals_are_stale = False

    @contextmanager
    def _transaction(self) -> Iterator[tuple[Recent, Intake]]:
        try:
            with self.state.transaction():
                yield self._recall()
        except BaseException:
            self._memory = None  # it is ahead of the state now
            raise

    def _recall(self) -> tuple[Recent, Intake]:
        if not self._memory:
            recent = Recent(windows.read_recent(self.state), self.state.note("settled", 0))
            self._memory = recent, Intake(self.state, self.rules)
        return self._memory

    def _take(self, requests: pl.DataFrame, findings: Findings) -> None:
        recent, intake = self._recall()
        if not recent.open.number and not len(recent.open.visits):
            self.state.set_note("history_start", requests["time"].to_physical()[0])
        visits, new = intake.take(requests)
        records = _as_records(visits)
        flagged = over_threshold(new, self.rules)
        # The refusal of an unlisted site matters only to the tally of harm, which goes by the proxy's category.
        noteworthy = records["listed"] | (records["refused"] & visits["proxy_category"].is_not_null().to_numpy())
        noteworthy[flagged["row"].to_numpy()] = True
        if noteworthy.any():
            described = intake.describe(where(visits, pl.Series(noteworthy)))
            tally_harm(self.state, described)
            raised = raise_alerts(self.state, self.rules, described, flagged, recent, records)
            records["alerted"][raised.opening_rows] = True
            findings.alerts += raised.alerts
            findings.over_limits["model_alerts"] += raised.over_limit
        recent.open.append(records)
        windows.append_recent(self.state, recent.open.number, records.data)

        self.proposals_are_stale = True
        findings.scores.append(new["bpn", "detectors"])

    def _note_rejected_shares(self, batch: Batch) -> None:
        """Keeps, for each source, how many of about its last thousand lines were rejected."""
        shares = self.state.note("rejected_shares", {})
        for stretch in batch.stretches:
            lines, rejected = shares.get(stretch.source, (0, 0))
            kept = min(1.0, max(0, 1000 - stretch.lines) / max(lines, 1))
            shares[stretch.source] = lines * kept + stretch.lines, rejected * kept + stretch.lines_rejected
        self.state.set_note("rejected_shares", shares)

    def _close_segment(self, findings: Findings) -> None:
        recent, _ = self._recall()
        while segment := recent.ripe():
            findings.over_limits += settle(self.state, self.rules, recent, [segment]).over_limits
            recent.mark_settled(segment)
        windows.drop_recent_before(self.state, recent.segments[0].number)
        self.state.set_note("settled", recent.settled)
        if expire(self.state, recent, milliseconds(self.rules.config.retention)):
            self._memory = recent, Intake(self.state, self.rules)
        recent.start_segment()


def _as_records(visits: pl.DataFrame) -> Visits:
    columns = visits.with_columns_seq(
        pl.col("downloaded").fill_null(0), client="client_id", site="site_id", alerted=False
    )
    records = np.empty(len(visits), VISIT)
    for name in VISIT.names or ():
        records[name] = columns[name].to_numpy()
    return records


def _counts(batch: Batch, findings: Findings) -> Counter[str]:
    counts = Counter(alerts=len(findings.alerts), destinations=sum(map(len, findings.scores)), losses=len(batch.losses))
    counts["over_limits"] = findings.over_limits.total()
    for stretch in batch.stretches:
        counts["lines_read"] += stretch.lines
        counts["lines_rejected"] += stretch.lines_rejected
    return counts
