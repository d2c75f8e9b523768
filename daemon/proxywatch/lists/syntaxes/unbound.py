"""Unbound's config: `local-zone: "example.com" always_nxdomain` and `local-data: "example.com A 0.0.0.0"`."""

import polars as pl

from proxywatch.lists.rules import EXCEPTION, OWN_SITE
from proxywatch.lists.syntaxes.statements import (
    ELSEWHERE,
    TEXT,
    as_zone,
    because,
    bit,
    record,
    single_spaced,
    statements,
)

ZONE = r"^local-zone:"
DATA = r"^local-data:"
SIGN = r"(?m)^\s*local-(?:zone|data):"

# The other types, such as `transparent`, `inform` and `nodefault`, let the name resolve.
_BLOCKING = r"^(?:(?:inform_|always_)?(?:deny|refuse|redirect)|static|always_(?:nxdomain|nodata|null))$"


def is_setting(text: pl.Expr) -> pl.Expr:
    return text.str.contains(r"^[a-z][a-z0-9-]*:(?:\s|$)")


def read_zones(lines: pl.DataFrame) -> pl.DataFrame:
    name, kind = pl.col("field_0"), pl.col("field_1")
    cells = lines.with_columns(_after("local-zone:").str.splitn(" ", 2).struct.unnest())
    cells = cells.with_columns(name.str.strip_chars("\"'"), kind.str.strip_prefix('"'))
    return statements(
        cells,
        pl.when(kind.is_not_null()).then(as_zone(name)),
        bit(EXCEPTION, ~kind.str.contains(_BLOCKING)),
        pl.when(kind.str.ends_with("redirect")).then(pl.lit(ELSEWHERE)),
    )


def read_data(lines: pl.DataFrame) -> pl.DataFrame:
    answers = pl.col("type").is_in(["a", "aaaa", "cname"])
    return statements(
        lines.with_columns(record(_after("local-data:"))),
        pl.when(answers).then(pl.col("owner").str.strip_suffix(".")),
        OWN_SITE,
        pl.col("data"),
        because("a record that gives no address", ~answers),
    )


def _after(keyword: str) -> pl.Expr:
    return single_spaced(TEXT).str.strip_prefix(keyword).str.strip_chars_start(" \"'")
