"""The `#Fields` and `#Date` lines of a W3C log, which hold for the lines below them."""

import numpy as np
import polars as pl

from proxywatch.columns import where
from proxywatch.logs import fields, isa
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parsed import Memory, Setting

_FIREWALL = "a firewall log, not a web proxy log"
_MAX_HEADER = 4096

_text = pl.col("text")
_header = pl.when(_text.str.contains(r"^#(?i-u:Fields):")).then(_text.str.slice(len("#Fields:"), _MAX_HEADER))
_SETTINGS = {
    "header": _header.str.strip_chars(),
    "log_date": _text.str.extract(r"^#Date: *([0-9]{4}-[0-9]{2}-[0-9]{2})"),
    "format": pl.when(_header.is_not_null()).then(pl.lit("W3C")),
}


def read_headers(lines: pl.DataFrame, before: Memory, options: LogOptions) -> tuple[pl.DataFrame, list[Setting]]:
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
    start = 0 if before.left else None if before.started else _firewall_start(lines, settings)
    if start is None:
        return lines, settings
    settings = [setting for setting in settings if setting.line < start]
    return lines.with_columns(counted=False), [*settings, Setting(start, "left", _FIREWALL)]


def by_header(lines: pl.DataFrame, settings: list[Setting], before: Memory) -> list[tuple[str | None, pl.DataFrame]]:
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
        if line < first_line and field == "header" and fields.is_firewall(fields.split_names(value)):
            return line
    return first_line if first["text"].str.contains(isa.FIREWALL_LINE).any() else None
