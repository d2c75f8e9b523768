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


def rows_at(frame: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    """A null position gives a row of nulls."""
    return frame.select_seq(pl.all().gather(positions))


def where(frame: pl.DataFrame, wanted: pl.Series | pl.Expr) -> pl.DataFrame:
    mask = wanted if isinstance(wanted, pl.Series) else frame.select_seq(wanted).to_series()
    return frame if mask.sum() == len(frame) else pl.DataFrame([column.filter(mask) for column in frame])


def with_matches(frame: pl.DataFrame, table: pl.DataFrame, key: str) -> pl.DataFrame:
    """A left join on a column of numbers, which in `table` are distinct and in order."""
    known, wanted = table[key].to_numpy(), frame[key].to_numpy()
    places = known.searchsorted(wanted)
    is_missing = known.searchsorted(wanted, "right") == places
    return frame.hstack(
        rows_at(
            table[[name for name in table.columns if name != key]],
            pl.Series(places).scatter(np.flatnonzero(is_missing), None),
        )
    )


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.DataFrame([column.rechunk() for column in reduce(pl.DataFrame.vstack, frames)])


def fingerprints(frame: pl.DataFrame) -> NDArray[np.uint64]:
    """Returns a number for each row that only equal rows share. It holds for this process only."""
    hashes: NDArray[np.uint64] = frame.select_seq(_fingerprint(frame.width)).to_series().to_numpy()
    return hashes


def is_first(keys: pl.DataFrame) -> pl.Series:
    return pl.Series(fingerprints(keys)).is_first_distinct()


@cache
def _fingerprint(width: int) -> pl.Expr:
    return reduce(pl.Expr.add, (pl.nth(place).hash(_SEED + place) for place in range(width)))
