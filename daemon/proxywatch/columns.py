"""Everyday operations on frames, done in the calling thread.

polars hands `filter`, `join`, `concat`, `select` and `with_columns` to its thread pool. When both cores are busy, each
hand-over takes longer than the work on a whole batch. So code that runs for each batch uses these instead, and polars'
own `select_seq` and `with_columns_seq`.
"""

import secrets
from collections.abc import Sequence
from functools import cache, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

# With a seed that nobody knows, no name can be made up to pass for another.
_SEED = secrets.randbits(60)


def rows_at(frame: pl.DataFrame, positions: pl.Series | NDArray[np.integer]) -> pl.DataFrame:
    return frame.select_seq(pl.all().gather(pl.Series(positions)))


def rows_or_nulls(frame: pl.DataFrame, positions: NDArray[np.integer]) -> pl.DataFrame:
    """A negative position gives a row of nulls."""
    return rows_at(frame, pl.Series(positions).scatter(np.flatnonzero(positions < 0), None))


def where(frame: pl.DataFrame, wanted: pl.Series | pl.Expr) -> pl.DataFrame:
    mask = wanted if isinstance(wanted, pl.Series) else frame.select_seq(wanted).to_series()
    return frame if mask.sum() == len(frame) else pl.DataFrame([column.filter(mask) for column in frame])


def with_matches(frame: pl.DataFrame, table: pl.DataFrame, key: str) -> pl.DataFrame:
    """A left join on a column of numbers, which in `table` are distinct and in order."""
    known, wanted = table[key].to_numpy(), frame[key].to_numpy()
    places = known.searchsorted(wanted)
    places[known.searchsorted(wanted, "right") == places] = -1
    return frame.hstack(rows_or_nulls(table[[name for name in table.columns if name != key]], places))


def prefixed(prefix: str, frame: pl.DataFrame) -> list[pl.Series]:
    return [column.alias(f"{prefix}_{column.name}") for column in frame]


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.DataFrame([column.rechunk() for column in reduce(pl.DataFrame.vstack, frames)])


def copied(frame: pl.DataFrame) -> pl.DataFrame:
    """A polars string keeps alive the whole buffer that it was cut from. A copy lets go of that."""
    return frame.with_columns_seq(pl.col(pl.String) + "")


def fingerprints(frame: pl.DataFrame) -> NDArray[np.uint64]:
    """Returns a hash of each row, long enough to stand for the row. It holds for this process only."""
    hashes: NDArray[np.uint64] = frame.select_seq(_fingerprint(frame.width)).to_series().to_numpy()
    return hashes


def is_first(keys: pl.DataFrame) -> pl.Series:
    return pl.Series(fingerprints(keys)).is_first_distinct()


@cache
def _fingerprint(width: int) -> pl.Expr:
    return reduce(pl.Expr.add, (pl.nth(place).hash(_SEED + place) for place in range(width)))
