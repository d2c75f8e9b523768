"""Forgets what is older than the retention period, by log time. Decisions and bookmarks are kept."""

import time

import numpy as np

from proxywatch.followup.recent import DAY, Recent
from proxywatch.store.frames import EACH, listed
from proxywatch.store.state import State

# A proxy whose clock is years ahead must not wipe what has been learnt.
_IMPLAUSIBLY_AHEAD = 400 * DAY


def expire(state: State, recent: Recent, retention: int) -> bool:
    """Deletes at most once for each day of the log. Returns whether it did."""
    now = recent.now()
    if now is None or now > time.time() * 1000 + _IMPLAUSIBLY_AHEAD:
        return False
    cutoff = (now - retention) // DAY * DAY
    if cutoff == state.note("expired_before") or (cutoff < state.note("history_start") <= now):
        return False
    state.set_note("expired_before", cutoff)

    # Tallies reach `last_seen` only when a segment settles, so the visits in hand vouch for their own.
    in_use = recent.between(cutoff, 1 << 62)
    clients, sites = (listed(np.unique(in_use[column]).tolist()) for column in ("client", "site"))
    sql = state.sql
    sql.execute("PRAGMA secure_delete = ON")
    sql.execute(f"DELETE FROM clients WHERE last_seen < ? AND id NOT IN {EACH}", (cutoff, clients))
    sql.execute(f"DELETE FROM sites WHERE last_seen < ? AND id NOT IN {EACH}", (cutoff, sites))
    sql.execute("DELETE FROM destinations WHERE first_seen < ?", (cutoff,))
    sql.execute("DELETE FROM triggers WHERE start < ?", (cutoff,))
    sql.execute("DELETE FROM evidence WHERE start < ?", (cutoff,))
    sql.execute("DELETE FROM served WHERE hour < ?", (cutoff,))
    sql.execute("DELETE FROM malicious WHERE hour < ?", (cutoff,))
    sql.execute("DELETE FROM alerts WHERE start < ? AND number <= ?", (cutoff, state.note("delivered", 0)))
    sql.execute("PRAGMA secure_delete = FAST")
    return True
