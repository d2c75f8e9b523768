"""The W3C logs of ISA Server and Forefront TMG: fields between tabs, which a header names."""

from dataclasses import replace
from functools import lru_cache

import polars as pl

from proxywatch.columns import where
from proxywatch.logs import fields
from proxywatch.logs.dialect import Dialect
from proxywatch.logs.isa import CLOCK, DATE, isa_dialect

# Without a header, a line is only taken for a known layout if these fields look right.
_SHAPES = {
    "sc-authenticated": "[YN-]",
    "date": DATE,
    "time": CLOCK,
    "r-ip": "[0-9a-fA-F.:-]+",
    "cs-protocol": "[A-Za-z-]+",
    "cs-transport": "(?:TCP|-)",
    "s-object-source": "(?:[A-Za-z ]+|-|0)",
    "action": "[A-Za-z -]+",
    "gmt time": f"(?:{DATE} {CLOCK}|-)",
    **dict.fromkeys(("r-port", "time-taken", "cs-bytes", "sc-bytes", "sc-status"), "[0-9-]+"),
}


@lru_cache(maxsize=64)
def with_fields(names: tuple[str, ...]) -> Dialect:
    positions = fields.positions(names)
    cells, count = pl.col("cells"), len(names)
    ends_in_a_tab = (cells.list.len() == count + 1) & cells.list.last().is_in(["", "\r"])
    values = {field: pl.first().gather_every(count, position) for field, position in positions.items()}
    for field, position in positions.items():
        if position == count - 1:
            values[field] = values[field].str.strip_chars_end()

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.select_seq("line", "log_date", cells=pl.col("text").str.split("\t"))
        if not (fits := lines["cells"].list.len() == count).all():
            lines = where(lines, ends_in_a_tab | fits).with_columns_seq(cells.list.head(count))
        in_a_row = lines["cells"].explode(empty_as_null=False).to_frame()
        return in_a_row.select_seq(**values).hstack(lines["line", "log_date"])

    return isa_dialect("W3C", positions, cut, in_local_time=False)


def _headerless(name: str, names: tuple[str, ...]) -> Dialect:
    shape = "^" + r"\t".join(_SHAPES.get(field, r"[^\t]*") for field in names) + r"\s*$"
    known = with_fields(names)

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        return known.cut(where(lines, pl.col("text").str.contains(shape)))

    return replace(known, name=f"W3C without a header ({name})", cut=cut)


HEADERLESS = (
    _headerless("16 fields", fields.PAPER),
    _headerless("ISA 2000", fields.ISA_2000),
    _headerless("ISA 2004", fields.ISA_2004),
    _headerless("ISA 2006", fields.ISA_2006),
    _headerless("TMG, 58 fields", fields.TMG),
    _headerless("TMG, 59 fields", (*fields.TMG, "softblockaction")),
)
