"""Moves rows between SQLite and polars."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import polars as pl
from polars.datatypes import DataTypeClass

from proxywatch.base.frames import with_numbers
from proxywatch.store.state import State

Schema = Mapping[str, pl.DataType | DataTypeClass]

# Where `execute_over` puts the rows of a frame. SQLite calls their columns column1, column2 and so on.
ROWS = "VALUES (...)"
# A statement for many rows is up to twice as fast as one for each. With few sizes, it stays compiled.
_ROWS_AT_ONCE = (128, 16, 1)
_ROWS_IN_MEMORY = 8192


def query(state: State, sql: str, parameters: Sequence[Any], schema: Schema) -> pl.DataFrame:
    rows = state.sql.execute(sql, parameters).fetchall()
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [
            pl.Series(name, values, pl.Int64).cast(kind) if kind == pl.Boolean else pl.Series(name, values, kind)
            for (name, kind), values in zip(schema.items(), columns, strict=True)
        ]
    )


def execute_over(state: State, sql: str, frame: pl.DataFrame) -> list[Any]:
    """Runs a statement that has `ROWS` in it. Returns the rows that it selects."""
    width, selected = frame.width, []
    for part in frame.iter_slices(_ROWS_IN_MEMORY):
        values: list[Any] = [None] * (len(part) * width)
        for place, column in enumerate(part):
            # sqlite3 binds a plain int at once, but looks for an adapter for each bool.
            values[place::width] = (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_list()
        done = 0
        for count in _ROWS_AT_ONCE:
            while len(values) - done >= (size := count * width):
                selected += state.sql.execute(_for_rows(sql, count, width), values[done : done + size]).fetchall()
                done += size
    return selected


def look_up(state: State, expression: str, keys: pl.DataFrame) -> pl.Series:
    """Gives the number, or null, that an expression over the columns of `ROWS` comes to for each key."""
    arrays = execute_over(state, f"SELECT json_group_array(({expression})) FROM ({ROWS})", keys)
    return pl.Series([number for (array,) in arrays for number in json.loads(array)], dtype=pl.UInt32)


def insert(state: State, table: str, frame: pl.DataFrame) -> None:
    # Any error ends the transaction anyway, so SQLite needn't keep what it would take to undo one statement.
    execute_over(state, f"INSERT OR ROLLBACK INTO {table} ({', '.join(frame.columns)}) {ROWS}", frame)


def insert_numbered(state: State, table: str, frame: pl.DataFrame) -> pl.Series:
    """Inserts rows under ids that have never been used, and returns those."""
    (last,) = state.sql.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone() or (0,)
    numbered = with_numbers(frame, "id", last + 1)
    insert(state, table, numbered)
    return numbered["id"]


@cache
def _for_rows(sql: str, count: int, width: int) -> str:
    return sql.replace(ROWS, "VALUES " + ", ".join([f"({', '.join('?' * width)})"] * count))
