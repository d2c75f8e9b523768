"""The W3C logs of ISA Server and Forefront TMG: fields between tabs, which a header names."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from proxywatch.base.frames import where
from proxywatch.logs.dialects import isa, isa_fields
from proxywatch.logs.dialects.dialect import Dialect
from proxywatch.logs.dialects.isa import CLOCK, DATE, isa_dialect
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parsed import ParserState, Setting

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
    positions = isa_fields.positions(names)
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
    _headerless("16 fields", isa_fields.PAPER),
    _headerless("ISA 2000", isa_fields.ISA_2000),
    _headerless("ISA 2004", isa_fields.ISA_2004),
    _headerless("ISA 2006", isa_fields.ISA_2006),
    _headerless("TMG, 58 fields", isa_fields.TMG),
    _headerless("TMG, 59 fields", (*isa_fields.TMG, "softblockaction")),
)


_FIREWALL = "a firewall log, not a web proxy log"
_MAX_HEADER = 4096

_text = pl.col("text")
_header = pl.when(_text.str.contains(r"^#(?i-u:Fields):")).then(_text.str.slice(len("#Fields:"), _MAX_HEADER))
_SETTINGS = {
    "header": _header.str.strip_chars(),
    "log_date": _text.str.extract(r"^#Date: *([0-9]{4}-[0-9]{2}-[0-9]{2})"),
    "format": pl.when(_header.is_not_null()).then(pl.lit("W3C")),
}


def read_headers(lines: pl.DataFrame, before: ParserState, options: LogOptions) -> tuple[pl.DataFrame, list[Setting]]:
    """Returns the lines, of which none is `counted` in a firewall log, and what their comments set."""
    settings = []
    if options.format in ("auto", "w3c") and not options.logformat and not lines["counted"].all():
        found = where(lines, ~lines["counted"]).select_seq("line", **_SETTINGS)
        settings = [
            Setting(line, field, value)
            for line, *values in found.rows()
            for field, value in zip(_SETTINGS, values, strict=True)
            if value is not None
        ]
    # Only the start of a file can tell that all of it is a firewall log.
    start = 0 if before.skipped else None if before.started else _firewall_start(lines, settings)
    if start is None:
        return lines, settings
    settings = [setting for setting in settings if setting.line < start]
    return lines.with_columns(counted=False), [*settings, Setting(start, "skipped", _FIREWALL)]


def by_header(
    lines: pl.DataFrame, settings: list[Setting], before: ParserState
) -> list[tuple[str | None, pl.DataFrame]]:
    """Groups the lines to parse, each with its `log_date`, by the header in force."""
    body = where(lines["line", "text"], lines["counted"] & lines["fault"].is_null())
    if body.is_empty():
        return []
    if not settings:
        return [(before.header, body.with_columns_seq(log_date=pl.lit(before.log_date, pl.String)))]

    def in_force(field: str) -> pl.Series:
        changes = [setting for setting in settings if setting.field == field]
        values = pl.Series(field, [getattr(before, field), *(change.value for change in changes)], pl.String)
        return values.gather(np.searchsorted([change.line for change in changes], body["line"].to_numpy()))

    groups = body.hstack([in_force("header"), in_force("log_date")]).partition_by("header")
    return [(group["header"][0], group) for group in groups]


def _firewall_start(lines: pl.DataFrame, settings: list[Setting]) -> int | None:
    first = lines.filter("counted").head(1)
    first_line = int(first["line"][0]) if first.height else len(lines)
    for line, field, value in settings:
        if line < first_line and field == "header" and isa_fields.is_firewall(isa_fields.split_names(value)):
            return line
    return first_line if first["text"].str.contains(isa.FIREWALL_LINE).any() else None
