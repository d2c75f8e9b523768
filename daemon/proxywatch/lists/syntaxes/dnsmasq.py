"""dnsmasq's config: `address=/example.com/#`, `local=/example.com/` and `server=/example.com/`."""

import polars as pl

from proxywatch.lists.rules import EXCEPTION
from proxywatch.lists.syntaxes.statements import TEXT, as_zone, bit, statements

RULE = r"^(?:address|local|server) ?= ?/.*/"
SIGN = f"(?m){RULE}"


def is_setting(text: pl.Expr) -> pl.Expr:
    return text.str.contains(r"^[a-z][a-z0-9-]*(?:=|$)")


def read(lines: pl.DataFrame) -> pl.DataFrame:
    name, target = pl.col("field_1"), pl.col("field_2")
    cells = lines.with_columns(TEXT.str.splitn("/", 3).struct.unnest())
    if cells["field_2"].str.contains("/", literal=True).any():
        parts = TEXT.str.split("/")
        cells = lines.with_columns(field_1=parts.list.slice(1, parts.list.len() - 2), field_2=parts.list.last())
        cells = cells.explode("field_1", empty_as_null=False)
    is_address = TEXT.str.starts_with("address")
    # After `server`, an address is a resolver to ask, and # stands for the usual ones.
    is_forwarded = ~is_address & (target != "") & (target != "0.0.0.0")
    answer = pl.when(is_address & (target != "") & (target != "#")).then(target)
    return statements(cells, as_zone(name), bit(EXCEPTION, is_forwarded), answer)
