"""Frames of destinations to learn from: sampled from lists, and split by brand."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from proxywatch.base.frames import copied, per_value
from proxywatch.lists.files import Reading, expand
from proxywatch.lists.finding import ListFile
from proxywatch.lists.rules import NO_BLOCK
from proxywatch.names.sites import brand, site_of

# `category` is null for an ordinary destination.
LABELLED = pl.Schema({"host": pl.String, "ip": pl.String, "category": pl.String, "weight": pl.Float64})

# A site and its mirrors.
FAMILY = pl.coalesce(brand(pl.col("site")), "site")

MOST_PER_CATEGORY = 30_000
MOST_ORDINARY = 100_000

_MOST_UNWANTED = 90_000
_MOST_CATEGORIES = 10
_POOL = "unwanted"


def label(destinations: pl.DataFrame, category: str | pl.Expr | None, weight: float = 1.0) -> pl.DataFrame:
    named = category if isinstance(category, pl.Expr) else pl.lit(category)
    return destinations.select("host", "ip", category=named, weight=weight).cast(LABELLED)


def sample(destinations: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
    """Sampling in parts, and then sampling the samples, gives the same rows as sampling all at once."""
    drawn = destinations.unique(["host", "ip"], keep="first", maintain_order=True)
    return copied(drawn.sort(pl.struct("host", "ip").hash(seed)).head(most))


def sample_lists(lists: Iterable[ListFile | Path | str], seed: int, ordinary: bool = False) -> pl.DataFrame:
    """Reads lists of any length in bounded memory. A range counts as its first address."""
    samples: dict[str | None, pl.DataFrame] = {}
    most = MOST_ORDINARY if ordinary else MOST_PER_CATEGORY
    given = list(lists)
    found = expand((one for one in given if not isinstance(one, ListFile)), allows=ordinary)
    for file in (*(one for one in given if isinstance(one, ListFile)), *found):
        reading, drawn, taken_back = Reading(file), LABELLED.to_frame(), []
        for block in reading.blocks():
            entries = label(block.entries.with_columns(pl.col("ip").str.replace("/.*", "")), None)
            drawn = sample(pl.concat([drawn, entries]), most, seed)
            taken_back.append(copied(block.rules.filter(pl.col("rule") & NO_BLOCK != 0).select("host")))
        if reading.refused:
            continue
        category = None if ordinary else reading.category
        drawn = label(drawn.join(pl.concat(taken_back), "host", "anti", maintain_order="left"), category)
        samples[category] = sample(pl.concat([samples.get(category, drawn.clear()), drawn]), most, seed)
    return pl.concat([LABELLED.to_frame(), *samples.values()])


def with_sites(destinations: pl.DataFrame) -> pl.DataFrame:
    return destinations.with_columns(site=pl.coalesce(per_value(destinations["host"], site_of, pl.String), "ip"))


def held_out(destinations: pl.DataFrame, share: float) -> pl.Series:
    """Chooses by brand, and alike in every run, so that no model has seen a mirror of what another is tested on."""
    brands = destinations.select(FAMILY).to_series()
    return per_value(brands, lambda text: zlib.crc32(text.encode()) < share * 2**32, pl.Boolean)


def bound_categories(unwanted: pl.DataFrame, least: int, known: Iterable[str] = ()) -> pl.DataFrame:
    """Pools the categories too small, or too many, for an output each, and trims the largest. Keeps the first rows."""
    category = pl.col("category")
    sizes = unwanted.group_by("category").len().sort("len", "category", descending=[True, False])
    own = sizes.filter(pl.col("len") >= least).head(_MOST_CATEGORIES - 1)["category"].to_list()
    pooled = unwanted.with_columns(pl.when(category.is_in([*own, *known])).then(category).otherwise(pl.lit(_POOL)))
    rank = pl.int_range(pl.len()).over("category")
    return pooled.sort(rank, maintain_order=True).head(_MOST_UNWANTED)
