"""Work done once for each distinct value of a text column, as logs repeat the same few values."""

from collections.abc import Callable

import polars as pl


def per_distinct(texts: pl.Series, describe: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Returns a row for each text: the one that `describe` gives for its value, or nulls for a null."""
    distinct = texts.drop_nulls().unique()
    positions = texts.cast(pl.Enum(distinct)).to_physical()
    return pl.DataFrame([column.gather(positions) for column in describe(distinct)])


def rewrite_unusual(texts: pl.Series, usual: str, rewrite: Callable[[str], str | None]) -> pl.Series:
    """Calls `rewrite` for the values that don't match the pattern `usual`, which it would leave as they are."""
    unusual = texts.filter(~texts.str.contains(usual))
    if unusual.is_empty():
        return texts
    unusual = unusual.unique()
    return texts.replace(unusual, pl.Series([rewrite(text) for text in unusual], dtype=pl.String))
