"""Sums by the hour, for the report: bytes that listed sites served, and refusals of malicious ones."""

import polars as pl

from proxywatch.base.frames import declared, where
from proxywatch.base.times import HOUR

SERVED = pl.Schema(
    {
        "hour": pl.Int64(),  # when it began
        "listed_as": pl.String(),
        "category": pl.String(),
        "downloaded": pl.Float64(),  # bytes that got through
    }
)
MALICIOUS = pl.Schema(
    {
        "hour": pl.Int64(),  # when it began
        "client": pl.String(),
        "user": pl.String(),  # '' for none
        "site": pl.String(),
        "category": pl.String(),  # the proxy's own, or the list's
        "len": pl.UInt32(),  # refusals
    }
)
# TMG's own categories, and what blocklists of the same kind tend to be called.
_MALICIOUS = r"(?i)malicious|malware|botnet|phish|spyware|ransom|threat"
_HOUR = (pl.col("start") // HOUR * HOUR).alias("hour")
_VERDICT = pl.coalesce(
    pl.when(pl.col(name).str.contains(_MALICIOUS)).then(name) for name in ("proxy_category", "category")
)


def adds_to_usage() -> pl.Expr:
    """Over VISITs."""
    return pl.col("listed") | (pl.col("refused") & pl.col("proxy_category").is_not_null())


def sum_usage(visits: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Takes NAMED_VISITs, and gives SERVED and MALICIOUS."""
    sums, counts = SERVED.to_frame(), MALICIOUS.to_frame()
    if len(served := where(visits, visits["listed"] & visits["allowed"])):
        sums = served.group_by(_HOUR, "listed_as", "category").agg(pl.col("downloaded").cast(pl.Float64).sum())
    if len(refused := where(visits, pl.col("refused") & _VERDICT.is_not_null())):
        counts = refused.group_by(_HOUR, "client", pl.col("user").fill_null(""), "site", category=_VERDICT).len()
    return declared(sums, SERVED), declared(counts, MALICIOUS)
