"""A spreadsheet's CSV, with the names in one of its columns."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import polars as pl

from proxywatch.lists.rules import EXCEPTION
from proxywatch.lists.syntax import read_destinations, tidy
from proxywatch.lists.syntaxes.lines import FORMS
from proxywatch.lists.syntaxes.statements import (
    TEXT,
    Reader,
    Text,
    UnrecognisedError,
    bit,
    statements,
    whole_lines,
    with_known_ending,
)

_SEPARATORS = "\t;,|"
_ROWS_SAMPLED, _COLUMNS_SAMPLED = 200, 50
_ROWS_AT_ONCE = 50_000
# Of several columns of names, the entries are in the one whose title is first to stand out by these.
_TITLES = (
    r"\b(?:block|ban|den[iy])",
    r"^\W*(?:domain|host|fqdn)",
    r"^\W*(?:url|(?:web ?)?site)s?\W*$",
    "domain|host|site|url|ioc|indicator",
)
_OTHER_TITLE = re.compile(r"source|refer|\bby\b|alternativ|instead|suggest|replace|allow")
# Titles of a column that tells the rows that are blocked from those that are not, and its words for the second.
_VERDICT_TITLE = re.compile(r"^\W*(?:action|status|policy|decision|verdict|access|block(?:ed)?|enabled|active)\W*$")
_ALLOWED = r"(?i)^\s*(?:(?:allow|permit|unblock|whitelist|exempt|remove|disable)\w*|no?|false)\s*$"


class Layout(NamedTuple):
    separator: str
    first_line: int  # below any titles
    column: int
    verdict: int | None


def recognise(head: str) -> Reader | None:
    lines = head.split("\n")[:_ROWS_SAMPLED]
    said = tidy(pl.DataFrame({"text": lines}))["text"]
    said = said.filter(said != "")
    in_other_forms = said.str.contains("|".join(form.pattern for form in FORMS))
    if in_other_forms.sum() * 2 >= len(said):
        return None
    for separator in sorted(_SEPARATORS, key=lambda one: -said.str.contains(one, literal=True).sum()):
        if said.str.contains(separator, literal=True).any() and (layout := _layout(lines, separator)):
            return partial(_read, layout)
    return None


def _layout(lines: list[str], separator: str) -> Layout | None:
    rows: dict[int, list[str]] = {}  # by the line on which each ends
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        rows.update((reader.line_num, row[:_COLUMNS_SAMPLED]) for row in reader if any(row))
    data = {line: row for line, row in rows.items() if not row[0].startswith("#")}
    if not data or sum(len(row) > 1 for row in data.values()) * 2 < len(data):
        return None

    cells = pl.Series(list(chain(*zip_longest(*data.values(), fillvalue=""))), dtype=pl.String)
    found = read_destinations(cells.str.replace(r"^[^/]*@.*|^([0-9.]+)/[0-9]+$", "$1"))  # no e-mail address is a name
    is_name = pl.col("host").str.contains(".", literal=True) & with_known_ending(pl.col("host"))
    kinds = found.select(is_name.fill_null(False), pl.col("ip").is_not_null())
    names, addresses = (kind.to_numpy().reshape(-1, len(data)) for kind in kinds)
    if separator == "\t" and (names | addresses)[0].any() and addresses[1].any():
        return None  # a name and its address is a form of line
    counts = (names | addresses).sum(axis=1)
    columns = [column for column, count in enumerate(counts) if count and count * 2 >= counts.max()]
    columns = [column for column in columns if names[column].any()] or columns
    if not columns:
        return None

    first_line = list(data)[(names | addresses)[columns].any(axis=0).argmax()]
    above = [row for line, row in rows.items() if line < first_line and len(row) > max(*columns, 1)]
    titles = [title.lower() for title in above[-1]] if above else []
    verdicts = (column for column, title in enumerate(titles) if _VERDICT_TITLE.match(title))
    return Layout(separator, first_line, _choose(columns, titles), next(verdicts, None))


def _choose(columns: list[int], titles: list[str]) -> int:
    titled = [column for column in columns if titles and not _OTHER_TITLE.search(titles[column])]
    for fitting in (columns, *([one for one in titled if re.search(sign, titles[one])] for sign in _TITLES), titled):
        if len(fitting) == 1:
            return fitting[0]
    numbers = " and ".join(str(column + 1) for column in columns)
    raise UnrecognisedError(f"a table with names in columns {numbers}; give the one to block the title `domain`")


def _read(layout: Layout, text: Text) -> Iterator[pl.DataFrame]:
    lines = chain.from_iterable(io.StringIO(f"{run}\n") for run in whole_lines(text.chunks))
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    column, verdict = layout.column, layout.column if layout.verdict is None else layout.verdict
    padding = [""] * max(column, verdict)
    while True:
        numbers, names, verdicts = [], [], []
        before = reader.line_num
        try:
            for row in islice(reader, _ROWS_AT_ONCE):
                if row and not row[0].startswith("#"):
                    row += padding
                    numbers.append(reader.line_num)
                    names.append(row[column])
                    verdicts.append(row[verdict])
        except csv.Error as error:
            raise UnrecognisedError(f"a table whose quotes are wrong by line {reader.line_num} ({error})") from None
        if reader.line_num == before:
            return
        schema = {"line": pl.UInt32, "text": pl.String, "verdict": pl.String}
        rows = pl.DataFrame([numbers, names, verdicts], schema, orient="col")
        rows = tidy(rows.filter(pl.col("line") >= layout.first_line)).filter(TEXT != "")
        is_allowed = pl.col("verdict").str.contains(_ALLOWED) & pl.lit(layout.verdict is not None)
        yield statements(rows, TEXT, bit(EXCEPTION, is_allowed))
