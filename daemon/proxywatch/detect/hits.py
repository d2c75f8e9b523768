"""Chooses which hits, on a list or by a model, become alerts."""

from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from proxywatch.columns import is_first, where
from proxywatch.detect.alerts import Told
from proxywatch.times import MINUTE, SECOND


class Conduct(Protocol):
    def is_incidental(self, row: int) -> bool:
        """Whether the lines so far show this visit to be part of another page, or a program's retry."""


@dataclass
class Chosen:
    rows: list[int] = field(default_factory=list)
    daily: list[bool] = field(default_factory=list)  # on behalf of everyone, and opening no window
    over_limit: int = 0


def choose(hits: pl.DataFrame, told: Told, conduct: Conduct) -> Chosen:
    """Takes hits in log order. `part` says that one is known to be incidental, or known not to be, or is null."""
    # Only the first of these can alert, so Python sees a few hits where a busy page made hundreds.
    known_part = pl.col("part").fill_null(False)
    alike = hits.select_seq(
        "site",
        "severity",
        "part",
        "by_model",
        who=pl.when(~known_part).then("client_id"),
        when=pl.when(known_part).then(pl.col("start") // MINUTE).otherwise(pl.col("start") // SECOND),
        undecided=pl.when(pl.col("part").is_null()).then("row"),
    )
    firsts = where(hits, is_first(alike))

    chosen = Chosen()
    columns = "row", "start", "client", "user", "site", "severity", "part", "by_model"
    for row, start, client, user, site, severity, part, by_model in firsts[columns].iter_rows():
        if not part and told.of_client(start, client, user, site, severity):
            continue
        daily = conduct.is_incidental(row) if part is None else part
        if daily and told.today(start, site, severity):
            continue
        if by_model:
            if told.too_much_of(start, client):
                chosen.over_limit += 1
                continue
            told.add_by_model(start, client)
        told.add(start, client, user, site, severity)
        chosen.rows.append(row)
        chosen.daily.append(daily)
    return chosen
