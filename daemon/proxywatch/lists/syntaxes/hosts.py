"""Hosts files: `0.0.0.0 example.com www.example.com`."""

import polars as pl

from proxywatch.lists.rules import OWN_SITE
from proxywatch.lists.syntaxes.statements import TEXT, statements

_OWN_NAMES = r"^(?:localhost(?:[46]?\.localdomain[46]?|[46])?|local|broadcasthost|ip6-[a-z]+|0\.0\.0\.0)$"


def read(lines: pl.DataFrame) -> pl.DataFrame:
    address, name = pl.col("field_0"), pl.col("field_1")
    cells = lines.with_columns(TEXT.str.replace_all("\t", " ", literal=True).str.splitn(" ", 2).struct.unnest())
    if cells["field_1"].str.contains(" ", literal=True).any():
        cells = cells.with_columns(name.str.split(" ")).explode("field_1", empty_as_null=False)
    return statements(cells.filter((name != "") & ~name.str.contains(_OWN_NAMES)), name, OWN_SITE, address)
