"""The result of parsing some lines, and what is remembered for the lines after them."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

REJECTED = pl.Schema({"line": pl.UInt32, "reason": pl.String})


class Memory(NamedTuple):
    format: str | None = None  # of the last line that had one
    header: str | None = None  # the names on the last #Fields line
    log_date: str | None = None  # from the last #Date line
    left: str | None = None
    started: bool = False  # whether any line has been counted

    @classmethod
    def from_context(cls, context: str) -> Self:
        return cls(*json.loads(context or "[]"))

    def to_context(self) -> str:
        return "" if self == Memory() else json.dumps(self)


@dataclass(frozen=True, eq=False)
class Parsed:
    requests: pl.DataFrame
    rejected: pl.DataFrame
    _before: Memory
    # A row for each physical line: whether it is `counted`, and what it sets in the memory.
    _effects: pl.DataFrame

    @property
    def lines(self) -> int:
        """How many lines were neither headers nor blank."""
        return int(self._effects["counted"].sum())

    @property
    def physical_lines(self) -> int:
        return self._effects.height

    @property
    def context(self) -> str:
        return self.memory.to_context()

    @property
    def format(self) -> str | None:
        return self.memory.format

    @property
    def left(self) -> str | None:
        """Why the whole file is not a web log."""
        return self.memory.left

    @cached_property
    def memory(self) -> Memory:
        def latest(name: str, before: str | None) -> str | None:
            values = self._effects[name].drop_nulls()
            return values[-1] if len(values) else before

        before = self._before
        return Memory(
            latest("format", before.format),
            latest("header", before.header),
            latest("log_date", before.log_date),
            latest("left", before.left),
            before.started or self.lines > 0,
        )

    def split(self, line_count: int) -> tuple["Parsed", "Parsed"]:
        """Gives what parsing the first `line_count` physical lines, and then the others, would give."""
        line_count = min(line_count, self._effects.height)

        def halves(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
            cut = frame["line"].search_sorted(line_count, side="left")
            return frame.head(cut), frame.slice(cut).with_columns(pl.col("line") - line_count)

        requests, rejected = halves(self.requests), halves(self.rejected)
        first = Parsed(requests[0], rejected[0], self._before, self._effects.head(line_count))
        return first, Parsed(requests[1], rejected[1], first.memory, self._effects.slice(line_count))
