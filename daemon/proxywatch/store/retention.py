"""Forgets what is older than the retention period, by log time. Decisions and bookmarks are kept."""

import time

import numpy as np

from proxywatch.base.times import DAY, FOREVER
from proxywatch.store.alert_log import CONSUMER
from proxywatch.store.alerts import Cursor
from proxywatch.store.state import EACH, State, as_json
from proxywatch.visits.recent import Recent

# A proxy whose clock is ahead must not wipe what has been learnt, so this is the one place that asks the real time.
_IMPLAUSIBLY_AHEAD = 400 * DAY

_DATED_BY = {
    "destinations": "first_seen",
    **dict.fromkeys(("triggers", "evidence", "waiting"), "start"),
    "held": "day",
    "machines": "last_seen",
    **dict.fromkeys(("served", "malicious"), "hour"),
}


def expire(state: State, recent: Recent, retention: int) -> bool:
    """Deletes at most once for each day of the log. Returns whether it did."""
    now, wall_clock = recent.now(), int(time.time() * 1000)
    if now is None or now > wall_clock + _IMPLAUSIBLY_AHEAD:
        return False
    cutoff = (min(now, wall_clock + DAY) - retention) // DAY * DAY
    if cutoff == state.note("expired_before") or (cutoff < state.note("history_start") <= now):
        return False
    state.set_note("expired_before", cutoff)

    # Visits reach `last_seen` only when a segment settles, so the visits in hand vouch for their own.
    in_use = recent.between(cutoff, FOREVER)
    clients, sites = (as_json(np.unique(in_use[column]).tolist()) for column in ("client", "site"))
    with state.shredding():
        for table, kept in (("clients", clients), ("sites", sites)):
            state.sql.execute(f"DELETE FROM {table} WHERE last_seen < ? AND id NOT IN {EACH}", (cutoff, kept))
        for table, column in _DATED_BY.items():
            state.sql.execute(f"DELETE FROM {table} WHERE {column} < ?", (cutoff,))
        state.sql.execute("""
            DELETE FROM unreported WHERE (site, name, client, user) NOT IN (
                SELECT site, name, client, user FROM held UNION SELECT site, name, '', '' FROM held
            )""")
        delivered = Cursor(state, CONSUMER).number
        state.sql.execute("DELETE FROM alerts WHERE start < ? AND number <= ?", (cutoff, delivered))
        state.sql.execute("UPDATE alerts SET expired = 1 WHERE start < ? AND number > ?", (cutoff, delivered))
    return True
