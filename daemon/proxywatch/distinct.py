"""Work done once for each distinct value of a text column, as logs repeat the same few values."""

from collections.abc import Callable

import polars as pl


def per_distinct(texts: pl.Series, describe: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Returns a row for each text: the one that `describe` gives for its value, or nulls for a null."""
    distinct, positions = _factorise(texts)
    return pl.DataFrame([column.gather(positions) for column in describe(distinct)])


def per_value(texts: pl.Series, read: Callable[[str], object], dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """The same with a Python function, for a column of few values."""

    distinct, positions = _factorise(texts)
    return pl.Series(texts.name, [read(text) for text in distinct.to_list()], dtype).gather(positions)


def rewrite_unusual(texts: pl.Series, usual: str, rewrite: Callable[[str], str | None]) -> pl.Series:
    """Calls `rewrite` for the values that don't match the pattern `usual`, which it would leave as they are."""
    is_usual = texts.str.contains(usual)
    if is_usual.all():
        return texts
    positions = is_usual.not_().arg_true()
    return texts.clone().scatter(positions, per_value(texts.gather(positions), rewrite, pl.String))


def _factorise(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    # Copied: a polars string keeps alive the whole buffer that it was cut from, which is the batch's text.
    distinct = texts.unique().drop_nulls() + ""
    return distinct, texts.cast(pl.Enum(distinct)).to_physical()
