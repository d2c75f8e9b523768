"""Counts of the hits that raised no alert, by day, client and the rule that held them back."""

from typing import NamedTuple

import polars as pl

from proxywatch.base.times import DAY
from proxywatch.store.frames import ROWS, execute_over
from proxywatch.store.state import State


class Held(NamedTuple):
    name: str  # the list's entry, or the host or address that a model flagged
    rule: str
    client: str
    user: str  # '' for none
    times: int
    last_day: int


def count_held(state: State, held: pl.DataFrame) -> None:
    """Takes HELD."""
    keys = held.select_seq("site", "name", pl.col("start") // DAY * DAY, "rule", "client", pl.col("user").fill_null(""))
    sql = f"INSERT INTO held {ROWS} ON CONFLICT DO UPDATE SET times = times + excluded.times"
    execute_over(state, sql, keys.with_columns_seq(times=1))


def held_on(state: State, site: str) -> list[Held]:
    """Returns the commonest first."""
    sql = """
        SELECT name, rule, client, user, sum(times), max(day) FROM held WHERE site = ?
        GROUP BY name, rule, client, user ORDER BY 5 DESC"""
    return [Held(*row) for row in state.sql.execute(sql, (site,))]
