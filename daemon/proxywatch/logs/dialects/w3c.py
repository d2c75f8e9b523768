"""The W3C logs of ISA Server and Forefront TMG: fields between tabs, which a header names."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from proxywatch.base.frames import per_value, rows_at, where
from proxywatch.logs.dialects import isa, isa_fields
from proxywatch.logs.dialects.dialect import Dialect
from proxywatch.logs.dialects.isa import CLOCK, DATE, isa_dialect
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parsed import ParserState, Setting

# Without a header, a line is only taken for a known layout if these fields look right.
_SHAPES = {
    "c-ip": "[0-9A-Za-z.:%_-]+",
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
# A sibling may have the same fields in another order, and a URL must never be taken for a field that is stored.
_CLOSER_SHAPES = {
    "c-ip": "(?:[0-9.-]+|[0-9a-fA-F]*:[^\t/]+)",
    "cs-uri": r"(?:-|[^\t ]*[/:.][^\t]*)",
    "cs-referred": r"(?:-|[^\t ]*[/:.][^\t]*)?",
    "s-operation": "[A-Za-z_-]+",
    **dict.fromkeys(("cs-username", "urlcategory"), r"[^\t:]*"),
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


def _kind_of(header: str) -> str:
    """What sets apart how the lines under a header are read, other than where their fields stand."""
    names = isa_fields.split_names(header)
    if isa_fields.is_firewall(names):
        return "firewall"
    if isa_fields.missing_essentials(names):
        return "unusable"
    found = isa_fields.positions(names).keys()
    return ("date clock" if found >= {"date", "clock"} else "utc_time") + (" mime" if "mime" in found else "")


def _under_many(kind: str) -> Dialect:
    """A dialect for each header would cost milliseconds each, so this one looks up every line's own positions."""
    varying = {"date", "clock", "utc_time", "mime"}
    fields = [*(isa_fields.positions(isa_fields.TMG).keys() - varying), *kind.split()]
    cells, count = pl.col("cells"), pl.col("count")
    fits = (cells.list.len() == count) | ((cells.list.len() == count + 1) & cells.list.last().is_in(["", "\r"]))

    def value(field: str) -> pl.Expr:
        cell = cells.list.get(pl.col(field), null_on_oob=True)
        return pl.when(pl.col(field) == count - 1).then(cell.str.strip_chars_end()).otherwise(cell)

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        headers = lines["header"].unique()
        layouts = [
            isa_fields.positions(names) | {"count": len(names)} for names in map(isa_fields.split_names, headers)
        ]
        table = pl.DataFrame(layouts, dict.fromkeys([*fields, "count"], pl.Int32))
        own = rows_at(table, lines["header"].cast(pl.Enum(headers)).to_physical())
        found = where(own.hstack(lines.select_seq("line", "log_date", cells=pl.col("text").str.split("\t"))), fits)
        return found.select_seq("line", "log_date", **{field: value(field) for field in fields})

    return isa_dialect("W3C", fields, cut, in_local_time=False)


_UNDER_MANY = {kind: _under_many(kind) for kind in ("date clock", "date clock mime", "utc_time", "utc_time mime")}


@lru_cache(maxsize=64)
def borrowed(headers: str) -> tuple[Dialect, ...]:
    """Takes the headers of sibling files, one a line."""
    usable = (isa_fields.split_names(header) for header in headers.split("\n") if _kind_of(header) in _UNDER_MANY)
    return tuple(_headerless("a sibling file's fields", names, _SHAPES | _CLOSER_SHAPES) for names in usable)


def _headerless(name: str, names: tuple[str, ...], shapes: dict[str, str] = _SHAPES) -> Dialect:
    shape = "^" + r"\t".join(shapes.get(field, r"[^\t]*") for field in names) + r"\s*$"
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
        found = where(lines, ~lines["counted"] & lines["text"].str.starts_with("#")).select_seq("line", **_SETTINGS)
        for field in _SETTINGS:
            if len(made := where(found["line", field], found[field].is_not_null())):
                settings.append(Setting(field, made["line"].to_numpy(), made[field]))
    # Only the start of a file can tell that all of it is a firewall log.
    start = 0 if before.skipped else None if before.started else _firewall_start(lines, settings)
    if start is None:
        return lines, settings
    skipped = Setting.same("skipped", np.array([start], np.uint32), _FIREWALL)
    return lines.with_columns(counted=False), [*(setting.split(start)[0] for setting in settings), skipped]


def by_header(
    lines: pl.DataFrame, settings: list[Setting], before: ParserState
) -> list[tuple[str | None, Dialect | None, pl.DataFrame]]:
    """Groups the lines to parse, each with its `log_date`, by the header in force.

    Lines under many headers share a group, and its dialect, if those are read alike. It then has the first of them.
    """
    body = where(lines["line", "text"], lines["counted"] & lines["fault"].is_null())
    if body.is_empty():
        return []
    if not settings:
        return [(before.header, None, body.with_columns_seq(log_date=pl.lit(before.log_date, pl.String)))]

    def in_force(field: str) -> pl.Series:
        values = pl.Series(field, [getattr(before, field)], pl.String)
        if change := next((setting for setting in settings if setting.field == field), None):
            return values.append(change.values).gather(change.lines.searchsorted(body["line"].to_numpy()))
        return values.new_from_index(0, len(body))

    body = body.hstack([in_force("header"), in_force("log_date")])
    groups = body.hstack([per_value(body["header"], _kind_of, pl.String).alias("kind")]).partition_by("kind")
    return [
        (group["header"][0], _UNDER_MANY.get(group["kind"][0]) if group["header"].n_unique() > 1 else None, group)
        for group in groups
    ]


def _firewall_start(lines: pl.DataFrame, settings: list[Setting]) -> int | None:
    first = lines.filter("counted").head(1)
    first_line = int(first["line"][0]) if first.height else len(lines)
    for headers, _ in (setting.split(first_line) for setting in settings if setting.field == "header"):
        if len(firewalls := (per_value(headers.values, _kind_of, pl.String) == "firewall").arg_true()):
            return int(headers.lines[firewalls[0]])
    return first_line if first["text"].str.contains(isa.FIREWALL_LINE).any() else None
