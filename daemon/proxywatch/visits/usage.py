"""Sums by the hour, for the report: bytes that listed sites served, and requests for malicious ones."""

import polars as pl

from proxywatch.base.frames import declared, per_value, where
from proxywatch.base.times import HOUR
from proxywatch.lists.kinds import kind_by_name
from proxywatch.names.world import HELP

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
        "machine": pl.String(),
        "user": pl.String(),  # '' for none
        "site": pl.String(),  # or the list's entry
        "category": pl.String(),  # the proxy's own, or the list's
        "len": pl.UInt32(),  # requests
        "allowed": pl.UInt32(),  # those that got through
    }
)
_HOUR = (pl.col("start") // HOUR * HOUR).alias("hour")


def adds_to_usage() -> pl.Expr:
    """Over VISITs."""
    is_known = pl.col("listed") | (pl.col("refused") & pl.col("proxy_category").is_not_null())
    return is_known & (pl.col("role") != HELP)


def sum_usage(visits: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Takes NAMED_VISITs, and gives SERVED and MALICIOUS."""
    sums, counts = SERVED.to_frame(), MALICIOUS.to_frame()
    if len(served := where(visits, visits["listed"] & visits["allowed"])):
        sums = served.group_by(_HOUR, "listed_as", "category").agg(pl.col("downloaded").cast(pl.Float64).sum())
    by_proxy = per_value(visits["proxy_category"], lambda name: kind_by_name(name) == "threat", pl.Boolean)
    verdict = pl.coalesce(
        pl.when(by_proxy & visits["refused"]).then("proxy_category"),
        pl.when((pl.col("kind") == "threat") & ~pl.col("exempt")).then("category"),
    )
    if len(threats := where(visits.with_columns_seq(category=verdict), pl.col("category").is_not_null())):
        keys = (
            _HOUR,
            "machine",
            pl.col("user").fill_null(""),
            pl.coalesce("listed_as", "site").alias("site"),
            "category",
        )
        counts = threats.group_by(keys).agg(pl.len().cast(pl.UInt32), pl.col("allowed").sum().cast(pl.UInt32))
    return declared(sums, SERVED), declared(counts, MALICIOUS)
