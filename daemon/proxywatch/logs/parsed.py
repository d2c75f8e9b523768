"""The result of parsing some lines, and what is remembered for the lines after them."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.logs.rejections import EXPLANATIONS

REJECTED = pl.Schema({"line": pl.UInt32, "reason": pl.String})


class ParserState(NamedTuple):
    format: str | None = None  # of the last line that had one
    header: str | None = None  # the names on the last #Fields line
    log_date: str | None = None  # from the last #Date line
    skipped: str | None = None  # why the file is left alone, if it is no web log
    started: bool = False  # whether any line has been counted
    borrowed: str | None = None  # the headers of sibling files, one a line, once they have been sought

    @classmethod
    def from_context(cls, context: str) -> Self:
        return cls(*json.loads(context or "[]"))

    def to_context(self) -> str:
        return "" if self == ParserState() else json.dumps(self)


class Setting(NamedTuple):
    """Some lines, in order, each of which sets one field of the state."""

    field: str
    lines: NDArray[np.uint32]
    values: pl.Series

    @classmethod
    def same(cls, field: str, lines: NDArray[np.uint32], value: str) -> "Setting":
        return cls(field, lines, pl.Series([value]).new_from_index(0, len(lines)))

    def split(self, line_count: int) -> tuple["Setting", "Setting"]:
        cut = int(self.lines.searchsorted(line_count))
        return (
            Setting(self.field, self.lines[:cut], self.values[:cut]),
            Setting(self.field, self.lines[cut:] - np.uint32(line_count), self.values[cut:]),
        )


@dataclass(frozen=True, eq=False)
class Parsed:
    requests: pl.DataFrame
    rejected: pl.DataFrame
    _before: ParserState
    _counted: pl.Series  # for each physical line
    _settings: list[Setting]

    @property
    def lines(self) -> int:
        """How many lines were neither headers nor blank."""
        return int(self._counted.sum())

    @property
    def physical_lines(self) -> int:
        return len(self._counted)

    @property
    def context(self) -> str:
        return self.state.to_context()

    @property
    def format(self) -> str | None:
        return self.state.format

    @property
    def skipped(self) -> str | None:
        """Why the whole file is not a web log."""
        return self.state.skipped

    @cached_property
    def state(self) -> ParserState:
        made = sorted((each for each in self._settings if len(each.lines)), key=lambda each: int(each.lines[-1]))
        latest: dict[str, Any] = {setting.field: setting.values[-1] for setting in made}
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
        settings = [setting.split(line_count) for setting in self._settings]
        earlier, later = [pair[0] for pair in settings], [pair[1] for pair in settings]
        first = Parsed(requests[0], rejected[0], self._before, self._counted.head(line_count), earlier)
        return first, Parsed(requests[1], rejected[1], first.state, self._counted.slice(line_count), later)


@dataclass
class FileStats:
    lines: int = 0
    requests: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    format: str | None = None
    skipped: str | None = None
    _first_rejected: dict[str, int] = field(default_factory=dict)
    _physical_lines: int = 0

    def add(self, parsed: Parsed) -> None:
        """Takes the next part of the file."""
        for reason, count, first in parsed.rejections():
            self.rejected[reason] += count
            self._first_rejected.setdefault(reason, self._physical_lines + first + 1)
        self.lines += parsed.lines
        self.requests += parsed.requests.height
        self._physical_lines += parsed.physical_lines
        self.format, self.skipped = parsed.format, parsed.skipped

    @property
    def parsed(self) -> int:
        return self.lines - self.rejected.total()

    @property
    def nothing_parses(self) -> bool:
        return self.lines > 0 and self.parsed == 0

    def complaint(self, log: object) -> str:
        """For a file of which nothing parses."""
        return f"{log}: no line parses: {'; '.join(self.rejections())}"

    def rejections(self) -> list[str]:
        """The commonest reason first. The lines themselves are never quoted: they hold URLs."""
        first = self._first_rejected
        return [
            f"{count} rejected, first at line {first[reason]}: {EXPLANATIONS[reason]} ({reason})"
            for reason, count in sorted(self.rejected.items(), key=lambda item: (-item[1], first[item[0]]))
        ]


# Takes whole lines, and the context that the lines before them left: "" at the start of a file.
Parser = Callable[[bytes | memoryview, str], Parsed]
