"""Uploads and tunnels far beyond a machine's habit, wherever they go."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from proxywatch.base.frames import Numbers, rows_at
from proxywatch.base.times import DAY, HOUR
from proxywatch.names.world import HELP

_TIMES_HABIT = 10
_HABIT_HALVES_IN = 14 * DAY


class Load(NamedTuple):
    amount: pl.Expr  # that a visit adds, or null
    least: int  # in an hour, whatever the habit


_up, _down, _lasted = pl.col("uploaded"), pl.col("downloaded").fill_null(0), pl.col("duration_ms")

LOADS = {
    # A video call sends about as much as it gets.
    "upload": Load(pl.when((_up >= 30_000) & (_up > 4 * _down) & pl.col("allowed")).then(_up), 100_000_000),
    "tunnel": Load(pl.when(pl.col("tunnel") & (_down >= 20_000_000)).then(_down), 2_000_000_000),
    # Chat and push services hold theirs for days.
    "long tunnel": Load(
        pl.when(pl.col("tunnel") & (_lasted >= 12 * HOUR) & ~pl.col("familiar")).then(_lasted), 12 * HOUR
    ),
}


def find_loads(visits: pl.DataFrame) -> tuple[Numbers, list[tuple[Any, ...]]]:
    """Returns the rows of the VISITs that add to any load, and for each its time and what it adds to each load."""
    amounts = visits.select_seq(load.amount.alias(name) for name, load in LOADS.items())
    adds = pl.any_horizontal(pl.all().is_not_null()) & ~visits["allowlisted"] & (visits["role"] != HELP)
    rows = np.flatnonzero(amounts.select_seq(adds).to_series().fill_null(False).to_numpy())
    return rows, rows_at(pl.DataFrame([visits["time"].to_physical(), *amounts]), rows).rows()


class Tally(NamedTuple):
    """One machine's load of one kind, in the hour from `since`."""

    since: int
    amount: int
    habit: int  # the most in an earlier hour, which fades

    def add(self, time: int, amount: int) -> "Tally":
        if abs(time - self.since) < HOUR:
            return Tally(self.since, self.amount + amount, self.habit)
        faded = max(self.habit, self.amount) * 0.5 ** (abs(time - self.since) / _HABIT_HALVES_IN)
        return Tally(time, amount, round(faded))

    def strength(self, load: Load) -> float:
        return self.amount / max(load.least, _TIMES_HABIT * self.habit)


NO_TALLY = Tally(0, 0, 0)
