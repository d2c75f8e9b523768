"""Boils logs of any length down to a bounded sample of first requests."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from proxywatch.base.frames import copied
from proxywatch.logs.request import REQUEST
from proxywatch.models.detectors.features import COLUMNS
from proxywatch.models.training.labelled import with_sites

MOST_DESTINATIONS = 100_000

# A CDN may make up a name for each request.
_MOST_PER_SITE = 200
_MOST_REFUSALS = 50_000

_FIRST = ["time", "client", "ip", "outcome", *COLUMNS]


class Traffic(NamedTuple):
    requests: int
    # In order of time, the first request to each host or bare address (`target`), and its `site`. Beside it, whether
    # the proxy `allowed` or `refused` any request to it, the least and greatest of its clients, and its `crowd`: one of
    # 64 bits for each client that it was allowed to, which tells few from many in bounded memory.
    firsts: pl.DataFrame
    refusals: pl.DataFrame  # client, target, time


def summarise_traffic(batches: Iterable[pl.DataFrame], seed: int, most: int = MOST_DESTINATIONS) -> Traffic:
    count, parts, refusals = 0, [_firsts(_asked(REQUEST.to_frame()))], [_refusals(_asked(REQUEST.to_frame()))]
    for batch in batches:
        count += batch.height
        asked = _asked(batch)
        parts.append(_firsts(asked))
        refusals.append(_refusals(asked))
        if sum(part.height for part in (*parts, *refusals)) > 1.5 * most + _MOST_REFUSALS:
            parts, refusals = [_sample(parts, seed, most)], [_latest(refusals)]
    return Traffic(count, _sample(parts, seed, most).sort("time", "target"), _latest(refusals))


def _asked(requests: pl.DataFrame) -> pl.DataFrame:
    targets = requests.select(*_FIRST, target=pl.coalesce("host", "ip"))
    return targets.filter(pl.col("target").is_not_null() & (pl.col("outcome") != "challenged"))


def _firsts(asked: pl.DataFrame) -> pl.DataFrame:
    outcome = pl.col("outcome")
    flags = {"allowed": outcome == "allowed", "refused": outcome == "denied"}
    bit = pl.lit(2, pl.UInt64).pow((pl.col("client").hash() % 64).cast(pl.UInt32))
    rows = asked.with_columns(**flags, least_client="client", greatest_client="client", crowd=bit * flags["allowed"])
    return copied(with_sites(_merge(rows)))


def _merge(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        rows.sort("time", maintain_order=True)
        .group_by("target")
        .agg(
            pl.exclude("allowed", "refused", "least_client", "greatest_client", "crowd").first(),
            pl.col("allowed", "refused").any(),
            pl.col("least_client").min(),
            pl.col("greatest_client").max(),
            pl.col("crowd").bitwise_or(),
        )
    )


def _sample(parts: list[pl.DataFrame], seed: int, most: int) -> pl.DataFrame:
    """Takes sites whole and by a hash, so that one dropped never comes back looking new, or allowed to nobody."""
    merged = _merge(pl.concat(parts)).select(parts[0].columns)
    drawn = merged.sort(pl.col("site").hash(seed), ~pl.col("allowed"), pl.col("target").hash(seed))
    return copied(drawn.filter(pl.int_range(pl.len()).over("site") < _MOST_PER_SITE).head(most))


def _refusals(asked: pl.DataFrame) -> pl.DataFrame:
    refused = asked.filter(pl.col("outcome") == "denied")
    return copied(refused.select("client", "target", pl.col("time").dt.truncate("1m")).unique())


def _latest(refusals: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(refusals).unique().sort("time", "client", "target").tail(_MOST_REFUSALS)
