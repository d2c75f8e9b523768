"""Tallies by the hour, for the report: bytes that listed sites served, and refusals of malicious ones."""

import polars as pl

from proxywatch.followup.recent import HOUR
from proxywatch.store.frames import execute_each
from proxywatch.store.state import State

# TMG's own categories, and what blocklists of the same kind tend to be called.
_MALICIOUS = r"(?i)malicious|malware|botnet|phish|spyware|ransom|threat"


def tally_harm(state: State, visits: pl.DataFrame) -> None:
    hour = (pl.col("start") // HOUR * HOUR).alias("hour")
    verdicts = pl.col("proxy_category").cast(pl.String), pl.col("category")
    served, refused = pl.collect_all(
        [
            visits.lazy()
            .filter("listed", "allowed")
            .group_by(hour, "listed_as", "category")
            .agg(pl.col("downloaded").cast(pl.Float64).sum()),
            visits.lazy()
            .filter("refused")
            .with_columns(category=pl.coalesce(pl.when(one.str.contains(_MALICIOUS)).then(one) for one in verdicts))
            .drop_nulls("category")
            .group_by(hour, "client", pl.col("user").fill_null(""), "site", "category")
            .len(),
        ]
    )
    sql = "INSERT INTO served VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes"
    execute_each(state, sql, served)
    sql = "INSERT INTO malicious VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET times = times + excluded.times"
    execute_each(state, sql, refused)
