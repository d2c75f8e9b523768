"""Work done once for each distinct value of a text column, as logs repeat the same few values."""

from collections.abc import Callable

import polars as pl


def per_value(texts: pl.Series, read: Callable[[str], object], dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """Gives what `read` makes of each text, or null for a null."""
    distinct = texts.unique().drop_nulls()
    positions = texts.cast(pl.Enum(distinct)).to_physical()
    return pl.Series(texts.name, [read(text) for text in distinct.to_list()], dtype).gather(positions)


def rewrite_unusual(texts: pl.Series, usual: str, rewrite: Callable[[str], str | None]) -> pl.Series:
    """Calls `rewrite` for the values that don't match the pattern `usual`, which it would leave as they are."""
    is_usual = texts.str.contains(usual)
    if is_usual.all():
        return texts
    positions = is_usual.not_().arg_true()
    return texts.clone().scatter(positions, per_value(texts.gather(positions), rewrite, pl.String))
