"""Forgets what is older than the retention period. Decisions and bookmarks are kept.

While lines come, they say when: expiry falls on a line, so the cut between batches doesn't matter. While none come, the
daemon goes by the log's time plus the silence since. What is dated ahead of the log counts its age from being read.
"""

import json
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from proxywatch.alerts.behaviour.calls import CALL
from proxywatch.alerts.behaviour.loads import Tally
from proxywatch.base.frames import Numbers
from proxywatch.base.times import DAY, FOREVER, HOUR
from proxywatch.store.alert_log import CONSUMER
from proxywatch.store.alerts import Cursor
from proxywatch.store.state import EACH, State, as_json
from proxywatch.store.windows import blank_visits
from proxywatch.visits.clock import LONG_RUN, LogClock
from proxywatch.visits.recent import Segment

# Expiry runs every 20 hours, and an hour later on a silent log, which stays well under a day.
_EVERY, _LEFT_TO_LINES = 20 * HOUR, HOUR

_DATED_BY = {
    "destinations": "first_seen",
    **dict.fromkeys(("triggers", "evidence", "waiting"), "start"),
    "held": "day",
    **dict.fromkeys(("served", "malicious"), "hour"),
}


class Retention:
    """For one transaction."""

    def __init__(self, state: State, period: int, real_time: int) -> None:
        self._state = state
        self.period = period
        self.real_time = real_time

    def lines_until_due(self, confirmed: Numbers, earliest: Numbers) -> int | None:
        """Takes the log's time after each of the next lines, and the earliest that it had been by then."""
        expired_before = self._state.note("expired_before", -FOREVER)
        if self._cutoff(int(confirmed.max())) <= max(expired_before, int(earliest[-1])):
            return None
        cutoffs = (confirmed - self.period) // _EVERY * _EVERY
        due = np.flatnonzero((cutoffs > np.maximum(earliest, expired_before)) & (confirmed <= self.real_time + DAY))
        return int(due[0]) + 1 if len(due) else None

    def note_log_time(self, clock: LogClock, before: int) -> None:
        """Keeps the least that the log has trailed the real time by, which tells its time while it is silent."""
        if clock.confirmed > self.real_time + DAY:
            return
        behind, least = max(0, self.real_time - clock.last_line()), self._state.note("log_behind", FOREVER)
        began_wrong = clock.confirmed < before - DAY and clock.believed < LONG_RUN
        if behind < least or began_wrong:
            self._state.set_note("log_behind", behind)

    def note_misdated(self, segments: list[Segment], confirmed: int) -> None:
        """Notes the days that these have visits on and the log has yet to reach, and drops those that it has."""
        horizon = min(confirmed, self.real_time) + DAY
        self._state.sql.execute("DELETE FROM misdated WHERE day <= ?", (horizon,))
        for segment in segments:
            if segment.latest > horizon:
                days = np.unique(segment.visits["start"][segment.visits["client"] != 0] // DAY * DAY)
                read_at = max(segment.began, self._state.note("expired_before", -FOREVER))
                rows = [(day, read_at, self.real_time) for day in days[days > horizon].tolist()]
                self._state.sql.executemany("INSERT OR IGNORE INTO misdated VALUES (?, ?, ?)", rows)

    def redate(self) -> None:
        """These keep the latest time that they were given, so a misdated one would hide all that come after it."""
        if self._state.sql.execute("SELECT 1 FROM misdated").fetchone():
            for table, column in (("clients", "last_seen"), ("sites", "last_seen"), ("sites", "refused_at")):
                self._state.sql.execute(
                    f"UPDATE {table} SET {column} = read_at FROM misdated WHERE day = {column} / {DAY} * {DAY}"
                )

    def expire_by_lines(self, confirmed: int) -> bool:
        """Returns whether anything went."""
        cutoff = self._cutoff(confirmed)
        return self._expire(cutoff, self._misdated_before("read_at", cutoff))

    def expire_by_silence(self) -> bool:
        """Returns whether anything went."""
        cutoff = self._cutoff(self.real_time - self._state.note("log_behind", FOREVER) - _LEFT_TO_LINES)
        days = self._misdated_before("really_read_at", self.real_time - self.period)
        expired_before = self._state.note("expired_before", -FOREVER)
        return (cutoff > expired_before or bool(days)) and self._expire(max(cutoff, expired_before), days)

    def _cutoff(self, now: int) -> int:
        return (now - self.period) // _EVERY * _EVERY

    def _misdated_before(self, column: str, time: int) -> list[int]:
        return [day for (day,) in self._state.sql.execute(f"SELECT day FROM misdated WHERE {column} < ?", (time,))]

    def _expire(self, cutoff: int, days: list[int]) -> bool:
        """Deletes what is dated before the cutoff, or on one of these days."""
        state, sql = self._state, self._state.sql
        state.set_note("expired_before", cutoff)
        sql.execute(f"DELETE FROM misdated WHERE day IN {EACH}", (as_json(days),))

        def is_old(times: Numbers) -> NDArray[np.bool_]:
            return (times < cutoff) | np.isin(times // DAY * DAY, days) if days else times < cutoff

        def old(column: str) -> str:
            return f"({column} < {cutoff} OR {column} / {DAY} * {DAY} IN ({', '.join(map(str, days))}))"

        changes = sql.total_changes
        with state.shredding():
            # `last_seen` lags until a segment settles, so the clients and sites of recent visits are kept.
            in_use = blank_visits(state, lambda visits: is_old(visits["start"]))
            for table, column in (("clients", "client"), ("sites", "site")):
                kept = as_json(np.unique(in_use[column]).tolist())
                sql.execute(f"DELETE FROM {table} WHERE {old('last_seen')} AND id NOT IN {EACH}", (kept,))
            for table, column in _DATED_BY.items():
                sql.execute(f"DELETE FROM {table} WHERE {old(column)}")
            sql.execute("""
                DELETE FROM unreported WHERE (site, name, client, user) NOT IN (
                    SELECT site, name, client, user FROM held UNION SELECT site, name, '', '' FROM held
                )""")
            delivered = Cursor(state, CONSUMER).number
            sql.execute(f"DELETE FROM alerts WHERE {old('start')} AND number <= ?", (delivered,))
            sql.execute(f"UPDATE alerts SET expired = 1 WHERE {old('start')} AND number > ?", (delivered,))
            _trim_machines(state, is_old)
        if any_went := sql.total_changes > changes:
            state.set_note("needs_rebuilding", True)
        return any_went


def _trim_machines(state: State, is_old: Callable[[Numbers], NDArray[np.bool_]]) -> None:
    """A machine that is still in use keeps only its newer calls and loads."""
    trimmed = []
    for client, stored, text in state.sql.execute("SELECT client, calls, tallies FROM machines"):
        calls, tallies = np.frombuffer(stored, CALL), json.loads(text)
        kept_calls = calls[~is_old(calls["start"])]
        kept = {name: one for name, one in tallies.items() if not is_old(np.array([Tally(*one).since]))[0]}
        if len(kept_calls) + len(kept) < max(1, len(calls) + len(tallies)):
            trimmed.append((kept_calls.tobytes(), json.dumps(kept), client))
    state.sql.executemany("UPDATE machines SET calls = ?, tallies = ? WHERE client = ?", trimmed)
    state.sql.execute("DELETE FROM machines WHERE length(calls) = 0 AND tallies = '{}'")


def empty_write_ahead_log(state: State) -> bool:
    """It holds older versions of each page. Returns False at once if a reader still needs it."""
    with state.explained():
        (patience,) = state.sql.execute("PRAGMA busy_timeout").fetchone()
        state.sql.execute("PRAGMA busy_timeout = 0")
        try:
            return not state.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            state.sql.execute(f"PRAGMA busy_timeout = {patience}")
