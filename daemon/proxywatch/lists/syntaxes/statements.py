"""What every syntax makes of a list, and the pieces that several of them share."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
from publicsuffixlist import PSLFILE, encode_idn

from proxywatch.base.frames import with_numbers

STATEMENTS = pl.Schema(
    {
        "line": pl.UInt32,
        "text": pl.String,  # to quote
        "value": pl.String,  # one entry, in lower case, in any form that `read_values` takes; null if there is none
        "rule": pl.UInt8,
        "answer": pl.String,  # the address or name that a resolver is to give instead, if any
        "skipped": pl.String,  # why a line that is understood lists nothing
    }
)
TEXT = pl.col("text")
# The answer of a line that leaves it to another line to say where the name leads.
ELSEWHERE = "?"

_LONGEST_LINE = 2_000_000
_RESERVED = ("example", "invalid", "test")


class UnrecognisedError(Exception):
    """The text is in no syntax that can be read. The message says what it seems to be."""


class Text(NamedTuple):
    head: str  # its first lines, by which the syntax was recognised
    chunks: Iterable[str]  # all of it, cut anywhere
    only: str | None = None  # a syntax may pass over lines that don't match this pattern


Reader = Callable[[Text], Iterator[pl.DataFrame]]


def statements(
    lines: pl.DataFrame,
    value: pl.Expr,
    rule: pl.Expr | int,
    answer: pl.Expr | None = None,
    skipped: pl.Expr | None = None,
) -> pl.DataFrame:
    columns = {"value": value, "rule": rule, "answer": answer, "skipped": skipped}
    typed = (
        (column if isinstance(column, pl.Expr) else pl.lit(column)).cast(STATEMENTS[name]).alias(name)
        for name, column in columns.items()
    )
    return lines.with_columns(typed)[STATEMENTS.names()]


def bit(flag: int, condition: pl.Expr) -> pl.Expr:
    return condition.fill_null(False).cast(pl.UInt8) * flag


def because(reason: str, condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.lit(reason))


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Gives runs of lines, each without its last line break."""
    rest = ""
    for chunk in chunks:
        lines, line_break, rest = (rest + chunk).rpartition("\n")
        if len(rest) > _LONGEST_LINE:
            raise UnrecognisedError(f"text with a line of more than {_LONGEST_LINE:,} characters")
        if line_break:
            yield lines
    if rest:
        yield rest


def numbered_lines(chunks: Iterable[str]) -> Iterator[pl.DataFrame]:
    first = 1
    for run in whole_lines(chunks):
        lines = pl.Series("text", [run]).str.split("\n").explode(empty_as_null=False).to_frame()
        yield with_numbers(lines, "line", first).filter(TEXT != "")
        first += lines.height


def record(text: pl.Expr) -> pl.Expr:
    """Gives `owner`, `type` and `data` of a DNS record in lower case, with one space between its fields."""
    fields = text.str.replace(r" (?:(?:[0-9][0-9smhdw]*|in) ){1,2}", " ").str.splitn(" ", 4)
    return fields.struct.rename_fields(["owner", "type", "data", "rest"]).struct.field("owner", "type", "data")


def single_spaced(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[ \t]{2,}|\t", " ")


def with_known_ending(name: pl.Expr) -> pl.Expr:
    """Tells `games.com` from `banner.gif` and `j.smith`."""
    last_label = name.str.extract(r"([^.]+)\.?$")
    return last_label.is_in(_top_level_domains().implode()) | last_label.str.contains(r"[^\x00-\x7f]")


def as_zone(name: pl.Expr) -> pl.Expr:
    """A resolver's zone of one word is a whole top-level domain, where in a plain list it would be a stray word."""
    name = name.str.strip_suffix(".")
    is_top = name.is_in(_top_level_domains().implode())
    return pl.when(is_top).then("." + name).otherwise(name)


@cache
def _top_level_domains() -> pl.Series:
    rules = (line for line in Path(PSLFILE).read_text("utf-8").splitlines() if line and not line.startswith("//"))
    labels = {rule.rpartition(".")[2] for rule in rules}
    return pl.Series([*(label if label.isascii() else encode_idn(label) for label in labels), *_RESERVED])
