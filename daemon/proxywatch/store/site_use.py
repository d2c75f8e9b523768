"""How much one site is used, up to the last line read, and which sites have a name like it."""

from typing import NamedTuple

import numpy as np

from proxywatch.store.state import State
from proxywatch.visits.recent import RECORD


class SiteUse(NamedTuple):
    requests: int
    refused: int
    least_clients: int  # outside windows and the last hours, the state keeps a few dozen bits and not who they were
    first: int
    last: int


def site_use(state: State, site: str) -> SiteUse | None:
    sql = """
        SELECT id, requests, refused, outside_clients | inside_clients, first_seen, last_seen
        FROM sites WHERE name = ?"""
    if not (row := state.sql.execute(sql, (site,)).fetchone()):
        return None
    site_id, requests, refused, client_bits, first, last = row
    # A site's row is added to only as segments settle, which on a quiet log takes days.
    unsettled = state.sql.execute("SELECT visits FROM recent WHERE segment >= ?", (state.note("settled", 0),))
    visits = np.frombuffer(b"".join(stored for (stored,) in unsettled), RECORD)
    own = visits[visits["site"] == site_id]
    if not requests and not len(own):
        return None
    (in_windows,) = state.sql.execute(
        "SELECT count(DISTINCT client) FROM evidence WHERE site = ?", (site_id,)
    ).fetchone()
    return SiteUse(
        requests + len(own),
        refused + int(own["refused"].sum()),
        max(client_bits.bit_count(), len(np.unique(own["client"])), in_windows, 1),
        int(own["start"].min(initial=first or last)),
        int(own["start"].max(initial=last)),
    )


def sites_like(state: State, text: str, most: int) -> list[str]:
    """Returns the shortest first."""
    sql = "SELECT name FROM sites WHERE instr(name, ?) ORDER BY length(name), name LIMIT ?"
    return [name for (name,) in state.sql.execute(sql, (text.lower(), most))]
