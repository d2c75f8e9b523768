"""Picks rows in the calling thread.

polars hands `filter`, `select` and `with_columns` to its pool, which takes longer than the work on a batch does, and
makes the thread that parses queue behind the one that judges. So busy code uses these, and the `_seq` methods.
"""

import polars as pl


def rows_at(frame: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    return frame.select_seq(pl.all().gather(positions))


def where(frame: pl.DataFrame, wanted: pl.Series | pl.Expr) -> pl.DataFrame:
    mask = wanted if isinstance(wanted, pl.Series) else frame.select_seq(wanted).to_series()
    return frame if mask.sum() == len(frame) else rows_at(frame, mask.arg_true())
