"""Tallies by the hour, for the report: bytes that listed sites served, and refusals of malicious ones."""

import polars as pl

from proxywatch.columns import where
from proxywatch.store.frames import ROWS, execute_over
from proxywatch.store.state import State
from proxywatch.times import HOUR

# TMG's own categories, and what blocklists of the same kind tend to be called.
_MALICIOUS = r"(?i)malicious|malware|botnet|phish|spyware|ransom|threat"

_HOUR = (pl.col("start") // HOUR * HOUR).alias("hour")
_VERDICT = pl.coalesce(
    pl.when(pl.col(name).str.contains(_MALICIOUS)).then(name) for name in ("proxy_category", "category")
)


def tally_harm(state: State, visits: pl.DataFrame) -> None:
    if len(served := where(visits, visits["listed"] & visits["allowed"])):
        sums = served.group_by(_HOUR, "listed_as", "category").agg(pl.col("downloaded").cast(pl.Float64).sum())
        execute_over(state, f"INSERT INTO served {ROWS} ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes", sums)
    if len(refused := where(visits, pl.col("refused") & _VERDICT.is_not_null())):
        counts = refused.group_by(_HOUR, "client", pl.col("user").fill_null(""), "site", category=_VERDICT).len()
        sql = f"INSERT INTO malicious {ROWS} ON CONFLICT DO UPDATE SET times = times + excluded.times"
        execute_over(state, sql, counts)
