"""The logs of ISA Server and Forefront TMG: W3C, with tabs and a header, and native, with commas and none."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import polars as pl

from proxywatch.columns import rows_at, where
from proxywatch.logs import fields
from proxywatch.logs.dialect import Dialect, given, in_utc, outcome
from proxywatch.logs.options import LogOptions
from proxywatch.memo import Memo

_CHALLENGED_IF_ANONYMOUS = [5, 12209]
_DENIED = [12202, 12204, 12209, 12217, 12232, 12234, 12235]
_NOT_BROWSING = ["w3reverseproxy", "fwsrv"]
_OTHER_PROXIES = ["upstream", "member"]

_DATE = r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{4})"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}"

_DATES = Memo()

# The first line of a firewall log that has no header: packet filter, ISA 2004 and later, ISA 2000.
FIREWALL_LINE = (
    rf"^(?:[^,\t]+(?:, |\t))?{_DATE}(?:, |\t){_CLOCK}(?:, |\t)(?:[0-9.]+(?:, |\t)){{0,2}}(?i:TCP|UDP|ICMP|IGMP)[,\t]"
    rf"|{_CLOCK}(?:, |\t)fwsrv[,\t]"
)

# Without a header, a line is only taken for a known layout if these fields look right.
_SHAPES = {
    "sc-authenticated": "[YN-]",
    "date": _DATE,
    "time": _CLOCK,
    "r-ip": "[0-9a-fA-F.:-]+",
    "cs-protocol": "[A-Za-z-]+",
    "cs-transport": "(?:TCP|-)",
    "s-object-source": "(?:[A-Za-z ]+|-|0)",
    "action": "[A-Za-z -]+",
    "gmt time": f"(?:{_DATE} {_CLOCK}|-)",
    **dict.fromkeys(("r-port", "time-taken", "cs-bytes", "sc-bytes", "sc-status"), "[0-9-]+"),
}


@lru_cache(maxsize=64)
def w3c(names: tuple[str, ...]) -> Dialect:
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

    return _dialect("W3C", positions, cut, lambda found, _: in_utc(_read_times(found), "UTC"))


def _headerless(name: str, names: tuple[str, ...]) -> Dialect:
    shape = "^" + r"\t".join(_SHAPES.get(field, r"[^\t]*") for field in names) + r"\s*$"
    known = w3c(names)

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        return known.cut(where(lines, pl.col("text").str.contains(shape)))

    return replace(known, name=f"W3C without a header ({name})", cut=cut)


def _values(positions: Mapping[str, int]) -> dict[str, pl.Expr]:
    return {field: pl.col("cells").list.get(position, null_on_oob=True) for field, position in positions.items()}


# Nothing is quoted, and the user agent, the rule and the filter's notes can all hold the separator. So positions are
# counted from three landmarks: the start, the time stamp and the verdict.
_STAMP = rf", [YN-], {_DATE}, {_CLOCK}, "
_VERDICT = r", (?:0x[0-9a-fA-F]+|-), (?:Allowed|Denied|Failed)(?:, |\s*$)"
_AFTER_STAMP = fields.STANDARD[fields.STANDARD.index("time") + 1 :]
_AFTER_VERDICT = fields.TMG[fields.TMG.index("action") + 1 :]


def _cut_native(lines: pl.DataFrame) -> pl.DataFrame:
    text, stamp, verdict, rest = map(pl.col, ("text", "stamp", "verdict", "rest"))

    def parts(whole: pl.Expr, separator: pl.Expr | str, *names: str) -> pl.Expr:
        return whole.str.splitn(separator, len(names)).struct.rename_fields(names)

    lines = lines.select("line", "text", stamp=text.str.extract(_STAMP, 0)).drop_nulls("stamp")
    if lines.is_empty():
        return lines
    return (
        lines.with_columns(parts(text, stamp, "start", "rest"))
        .unnest("text")
        .with_columns(
            parts(pl.col("start"), ", ", "client", "user", "agent"),
            parts(stamp, ", ", "before", "authenticated", "date", "clock", "after"),
            cells=rest.str.split(", "),
            verdict=rest.str.extract(_VERDICT, 0),
        )
        .unnest("start", "stamp")
        .filter(pl.col("cells").list.len() >= len(_AFTER_STAMP))
        .with_columns(**_values(fields.positions(_AFTER_STAMP)), action=verdict.str.extract("[A-Z][a-z]{3,}ed", 0))
        .with_columns(
            cells=parts(rest, verdict, "before", "after").struct["after"].str.strip_chars_end().str.split(", ")
        )
        .with_columns(**_values(fields.positions(_AFTER_VERDICT)))
    )


def _dialect(
    name: str,
    known_fields: Iterable[str],
    cut: Callable[[pl.DataFrame], pl.DataFrame],
    read_times: Callable[[pl.DataFrame, LogOptions], pl.Expr],
) -> Dialect:
    return Dialect(
        name,
        frozenset(known_fields),
        cut,
        read_times,
        read_user=lambda user: None if user.lower() == "anonymous" else user,
        outcome=_outcome,
        routine=pl.col("service").str.to_lowercase().is_in(_NOT_BROWSING),
        via_proxy=pl.col("object_source").str.to_lowercase().is_in(_OTHER_PROXIES),
        needs_host=False,
    )


def _read_times(found: pl.DataFrame) -> pl.Expr:
    if "date" in found and "clock" in found:
        written, clocks = found["date"], found["clock"]
    else:
        written, clocks = found["utc_time"].str.splitn(" ", 2).struct.unnest()
    days = pl.DataFrame({"date": written, "log_date": found.get_column("log_date", default=None)})
    dates = _DATES.facts(days, lambda firsts: _read_dates(rows_at(days, firsts))).to_series()
    return pl.lit(dates) + pl.lit(clocks).str.to_time("%H:%M:%S%.f", strict=False).cast(pl.Duration("ms"))


def _read_dates(days: pl.DataFrame) -> pl.DataFrame:
    def read(written: str | None, log_date: str | None) -> datetime | None:
        # Real logs have lines with a garbled year. The header's #Date supplies it, if the month and day agree.
        if written and log_date and written[-6:] == log_date[-6:] and not re.match("[0-9]{4}-", written):
            written = log_date
        return _read_date(written or "")

    return pl.Series("date", [read(*day) for day in days.rows()], pl.Datetime("ms")).to_frame()


def _read_date(text: str) -> datetime | None:
    if not re.fullmatch(_DATE, text):
        return None
    month, day, year = text.split("/") if "/" in text else (text[5:7], text[8:], text[:4])
    try:
        return datetime(int(year), int(month), int(day))
    except ValueError:
        return None


def _outcome(_options: LogOptions) -> pl.Expr:
    status, action = pl.col("status"), pl.when(given("action")).then(pl.col("action").str.to_lowercase())
    return outcome(
        challenged=(status == 407) | (status.is_in(_CHALLENGED_IF_ANONYMOUS) & pl.col("anonymous")),
        denied=(action == "denied") | (action.is_null() & status.is_in(_DENIED)),
        failed=(action == "failed") | (action.is_null() & (status != 0) & ~status.is_between(100, 599)),
    )


NATIVE = _dialect(
    "ISA native",
    fields.positions(fields.TMG),
    _cut_native,
    lambda found, options: in_utc(_read_times(found), options.timezone),
)
HEADERLESS = (
    _headerless("16 fields", fields.PAPER),
    _headerless("ISA 2000", fields.ISA_2000),
    _headerless("ISA 2004", fields.ISA_2004),
    _headerless("ISA 2006", fields.ISA_2006),
    _headerless("TMG, 58 fields", fields.TMG),
    _headerless("TMG, 59 fields", (*fields.TMG, "softblockaction")),
)
