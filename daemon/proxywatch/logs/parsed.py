"""The result of parsing some lines, and what is remembered for the lines after them."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

REJECTED = pl.Schema({"line": pl.UInt32, "reason": pl.String})


class Memory(NamedTuple):
    format: str | None = None  # of the last line that had one
    header: str | None = None  # the names on the last #Fields line
    log_date: str | None = None  # from the last #Date line
    left: str | None = None  # why the file is left alone, if it is no web log
    started: bool = False  # whether any line has been counted

    @classmethod
    def from_context(cls, context: str) -> Self:
        return cls(*json.loads(context or "[]"))

    def to_context(self) -> str:
        return "" if self == Memory() else json.dumps(self)


class Setting(NamedTuple):
    """A line sets one field of the memory."""

    line: int
    field: str
    value: str


@dataclass(frozen=True, eq=False)
class Parsed:
    requests: pl.DataFrame
    rejected: pl.DataFrame
    _before: Memory
    _counted: pl.Series  # for each physical line
    _settings: list[Setting]  # in the order of their lines

    @property
    def lines(self) -> int:
        """How many lines were neither headers nor blank."""
        return int(self._counted.sum())

    @property
    def physical_lines(self) -> int:
        return len(self._counted)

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
        latest: dict[str, Any] = {setting.field: setting.value for setting in self._settings}
        return self._before._replace(**latest, started=self._before.started or self.lines > 0)

    def rejections(self) -> list[tuple[str, int, int]]:
        """Returns each reason, for how many lines it was given, and the first of them."""
        return self.rejected.group_by("reason").agg(pl.len(), pl.min("line")).rows() if len(self.rejected) else []

    def split(self, line_count: int) -> tuple["Parsed", "Parsed"]:
        """Gives what parsing the first `line_count` physical lines, and then the others, would give."""
        line_count = min(line_count, self.physical_lines)

        def halves(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
            cut = frame["line"].search_sorted(line_count, side="left")
            return frame.head(cut), frame.slice(cut).with_columns(pl.col("line") - line_count)

        requests, rejected = halves(self.requests), halves(self.rejected)
        earlier = [setting for setting in self._settings if setting.line < line_count]
        later = [setting._replace(line=setting.line - line_count) for setting in self._settings[len(earlier) :]]
        first = Parsed(requests[0], rejected[0], self._before, self._counted.head(line_count), earlier)
        return first, Parsed(requests[1], rejected[1], first.memory, self._counted.slice(line_count), later)
