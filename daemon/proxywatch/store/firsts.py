"""The first allowed request to each host or bare address."""

import polars as pl

from proxywatch.store.frames import query
from proxywatch.store.state import State

_FIRST = {"start": pl.Int64, "host": pl.String, "ip": pl.String, "detectors": pl.Float64}


def latest_firsts(state: State, most: int) -> pl.DataFrame:
    sql = """
        SELECT first_seen, nullif(host, ''), nullif(ip, ''), detectors FROM destinations one
        WHERE allowed AND (
            host = '' OR NOT EXISTS (SELECT 1 FROM destinations WHERE host = one.host AND allowed AND id < one.id)
        )
        ORDER BY id DESC LIMIT ?"""
    return query(state, sql, (most,), _FIRST)
