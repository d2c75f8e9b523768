"""Everyday operations on frames, done in the calling thread.

polars hands `filter`, `concat`, `select` and `with_columns` to its thread pool, where the thread that parses and the
one that judges wait for each other. So code that runs for each batch uses `where` and `stacked` instead, and polars'
own `select_seq` and `with_columns_seq`. docs/design.md has what each of them buys.
"""

import secrets
from collections.abc import Callable, Sequence
from functools import cache, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.integer]

# With a seed that nobody knows, no name can be made up to pass for another.
_SEED = secrets.randbits(60)


def rows_at(frame: pl.DataFrame, positions: pl.Series | NDArray[np.integer]) -> pl.DataFrame:
    places = pl.Series(positions).cast(pl.get_index_type())
    return pl.DataFrame([column[places] for column in frame])


def rows_or_nulls(frame: pl.DataFrame, positions: NDArray[np.integer]) -> pl.DataFrame:
    """A negative position gives a row of nulls."""
    return rows_at(frame, pl.Series(positions).cast(pl.UInt32, strict=False))


def where(frame: pl.DataFrame, wanted: pl.Series | pl.Expr) -> pl.DataFrame:
    mask = wanted if isinstance(wanted, pl.Series) else frame.select_seq(wanted).to_series()
    return frame if mask.sum() == len(frame) else pl.DataFrame([column.filter(mask) for column in frame])


def declared(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Keeps just the columns that a frame is declared to have, before it goes to another package."""
    kept = frame[schema.names()]
    assert kept.dtypes == schema.dtypes(), f"undeclared types: {set(kept.schema.items()) - set(schema.items())}"
    return kept


def with_numbers(frame: pl.DataFrame, name: str, first: int = 0) -> pl.DataFrame:
    """Numbers the rows in 32 bits. Polars' own numbers and counts have 64 in its build for old processors."""
    numbers = pl.Series(name, np.arange(first, first + len(frame), dtype=np.uint32))
    return numbers.to_frame().hstack(frame.get_columns())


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


def distinct_rows(frame: pl.DataFrame) -> tuple[Numbers, Numbers]:
    """Gives a row that has each distinct value, and for every row the place of its value among those."""
    return np.unique(fingerprints(frame), return_index=True, return_inverse=True)[1:]


def is_first(keys: pl.DataFrame) -> pl.Series:
    return pl.Series(fingerprints(keys)).is_first_distinct()


@cache
def _fingerprint(width: int) -> pl.Expr:
    return reduce(pl.Expr.add, (pl.nth(place).hash(_SEED + place) for place in range(width)))


def factorized(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Gives the distinct texts, and the place of each text among those, or null for a null."""
    categories = pl.Categories.random()
    coded = texts.cast(pl.String).cast(pl.Categorical(categories))
    return categories.to_series(), coded.to_physical()


def per_value(texts: pl.Series, read: Callable[[str], object], dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """Gives what `read` makes of each text, or null for a null."""
    distinct, positions = factorized(texts)
    return pl.Series(texts.name, [read(text) for text in distinct.to_list()], dtype)[positions]


def rewrite_unusual(texts: pl.Series, usual: str, rewrite: Callable[[str], str | None]) -> pl.Series:
    """Calls `rewrite` for the values that don't match the pattern `usual`, which it would leave as they are."""
    is_usual = texts.str.contains(usual)
    if is_usual.all():
        return texts
    positions = is_usual.not_().arg_true()
    return texts.clone().scatter(positions, per_value(texts[positions], rewrite, pl.String))


def runs(*columns: Numbers | NDArray[np.bool_]) -> NDArray[np.intp]:
    """Numbers the runs of equal rows, from 0."""
    changes = np.zeros(len(columns[0]), np.intp)
    changes[1:] = reduce(np.logical_or, (column[1:] != column[:-1] for column in columns))
    return np.cumsum(changes, out=changes)


def run_bounds(numbers: Numbers) -> tuple[Numbers, Numbers]:
    """Takes what `runs` gives. Returns for each row where its run starts, and where the next one does."""
    ends = np.cumsum(lengths := np.bincount(numbers))
    return (ends - lengths).repeat(lengths), ends.repeat(lengths)


def numbered(ids: Numbers) -> tuple[Numbers, Numbers]:
    """Gives what `np.unique` does with `return_inverse`, from a table of all ids up to the highest and with no sort."""
    is_used = np.zeros(int(ids.max(initial=0)) + 1, bool)
    is_used[ids] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(ids).astype(np.intp)


def stable_order(*columns: Numbers) -> Numbers:
    """Sorts by the first column, then the next, and keeps equal rows in order."""
    if not (count := len(columns[0])):
        return np.arange(0)
    keys, bits = np.arange(count), count.bit_length()
    for column in reversed(columns):
        low = int(column.min())
        if bits + (width := (int(column.max()) - low).bit_length()) > 63:
            return np.lexsort(columns[::-1])
        # One sort of plain numbers is ten times as quick.
        keys |= (column.astype(np.int64) - low) << bits
        bits += width
    keys.sort()
    return keys & ((1 << count.bit_length()) - 1)
