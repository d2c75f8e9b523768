"""Cuts lines at their separators, which is faster than capturing groups of a pattern."""

from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import polars as pl

from proxywatch.logs.dialects.logformat import Cell, LogFormat, escaped

_text = pl.col("text")


class Splitting(NamedTuple):
    pattern: str  # for the start of a line in which no value holds a separator
    cut: Callable[[pl.DataFrame], pl.DataFrame]  # gives `line`, the fields, and `more`: all after the last separator


@lru_cache(maxsize=64)
def splitting(logformat: LogFormat) -> Splitting | None:
    """Returns None if the separators alone can't tell where each value ends."""
    start, cells = logformat.start, logformat.cells
    *inner, last = cells
    if not all(cell.separator for cell in inner):
        return None
    if any(cell.has_spaces and not cell.separator.startswith(('"', "]", "\t")) for cell in cells):
        return None
    pattern = "^" + escaped(start) + "".join(map(_pattern, cells))
    steps = []
    whole = [*inner, last._replace(separator=last.separator or " ")]
    for (separator, is_padded), group in groupby(whole, lambda cell: (cell.separator, cell.is_padded)):
        fields = [cell.field for cell in group]
        for together in ([field] for field in fields) if is_padded else [fields]:
            names = [field or f"unread_{place}" for place, field in enumerate(together)]
            parts = (_text.str.strip_chars_start(" ") if is_padded else _text).str.splitn(separator, len(names) + 1)
            steps.append(parts.struct.rename_fields([*names, "text"]))
    kept = ["line", *(cell.field for cell in cells if cell.field)]

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        found = {"line": lines["line"], "text": lines["text"].str.strip_prefix(start) if start else lines["text"]}
        for step in steps:
            found |= found["text"].to_frame().select_seq(step).to_series().struct.unnest().to_dict()
        return pl.DataFrame([*(found[name] for name in kept), found["text"].alias("more")])

    return Splitting(pattern, cut)


def _pattern(cell: Cell) -> str:
    ends = cell.separator[:1] + ("" if cell.has_spaces else " \t\r")
    value = "[^{}]*".format("".join(rf"\x{{{ord(end):x}}}" for end in ends))
    return (" *" if cell.is_padded else "") + value + escaped(cell.separator)
