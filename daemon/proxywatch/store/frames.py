"""Moves rows between SQLite and polars."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl
from polars.datatypes import DataTypeClass

from proxywatch.store.state import State

# For `WHERE id IN {EACH}`, with `listed(values)` as its parameter: one statement however many values there are.
EACH = "(SELECT value FROM json_each(?))"


def listed(values: Iterable[Any] | pl.Series) -> str:
    return json.dumps(values.to_list() if isinstance(values, pl.Series) else list(values))


def query(
    state: State, sql: str, parameters: Sequence[Any], schema: Mapping[str, pl.DataType | DataTypeClass]
) -> pl.DataFrame:
    rows = state.sql.execute(sql, parameters).fetchall()
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [
            pl.Series(name, values, pl.Int64 if kind == pl.Boolean else kind).cast(kind)
            for (name, kind), values in zip(schema.items(), columns, strict=True)
        ]
    )


def execute_each(state: State, sql: str, frame: pl.DataFrame) -> None:
    # sqlite3 binds a plain int at once, but looks for an adapter for each bool.
    plain = frame.with_columns(pl.col(pl.Boolean).cast(pl.Int8))
    state.sql.executemany(sql, zip(*(column.to_list() for column in plain), strict=True))


def insert(state: State, table: str, frame: pl.DataFrame) -> None:
    execute_each(
        state, f"INSERT INTO {table} ({', '.join(frame.columns)}) VALUES ({', '.join('?' * frame.width)})", frame
    )


def insert_numbered(state: State, table: str, frame: pl.DataFrame) -> pl.Series:
    """Inserts rows under ids that have never been used, and returns those."""
    (last,) = state.sql.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone() or (0,)
    numbered = frame.with_row_index("id", last + 1)
    insert(state, table, numbered)
    return numbered["id"]
