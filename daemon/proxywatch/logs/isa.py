"""The logs of ISA Server and Forefront TMG: W3C, with tabs and a header, and native, with commas and none."""

from collections.abc import Mapping
from functools import lru_cache, partial

import polars as pl

from proxywatch.distinct import per_distinct
from proxywatch.logs import fields
from proxywatch.logs.dialect import Dialect, in_utc
from proxywatch.logs.options import LogOptions

_CHALLENGED_IF_ANONYMOUS = [5, 12209]
_DENIED = [12202, 12204, 12209, 12217, 12232, 12234, 12235]
_NOT_BROWSING = ["w3reverseproxy", "fwsrv"]
_OTHER_PROXIES = ["upstream", "member"]

_DATE = r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{4})"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}"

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
    **dict.fromkeys(("r-port", "time-taken", "cs-bytes", "sc-bytes", "sc-status"), "[0-9-]+"),
}


@lru_cache(maxsize=64)
def w3c(names: tuple[str, ...]) -> Dialect:
    positions = fields.positions(names)
    return Dialect("W3C", frozenset(positions), partial(_cut_at_tabs, positions, len(names)), _read_in_utc)


def _headerless(name: str, names: tuple[str, ...]) -> Dialect:
    shape = "^" + r"\t".join(_SHAPES.get(field, r"[^\t]*") for field in names) + r"\s*$"
    known = w3c(names)

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        return known.cut(lines.filter(pl.col("text").str.contains(shape)))

    return Dialect(f"W3C without a header ({name})", known.fields, cut, known.read)


def _cut_at_tabs(positions: Mapping[str, int], count: int, lines: pl.DataFrame) -> pl.DataFrame:
    cells = pl.col("cells")
    values = {field: cells.list.get(position, null_on_oob=True) for field, position in positions.items()}
    for field, position in positions.items():
        if position == count - 1:
            values[field] = values[field].str.strip_chars_end()
    ends_in_tab = (cells.list.len() == count + 1) & cells.list.last().is_in(["", "\r"])
    return (
        lines.select("line", cells=pl.col("text").str.split("\t"))
        .select("line", **values, fits=(cells.list.len() == count) | ends_in_tab)
        .filter("fits")
    )


# Nothing is quoted, and the user agent, the rule and the filter's notes can all hold the separator. So a line is
# cut at its date, and the action is found by its value.
_NATIVE_FROM_DATE = rf", [YN-], {_DATE}, {_CLOCK}, .*"
_NATIVE_POSITIONS = fields.positions(fields.STANDARD[2:])


def _cut_native(lines: pl.DataFrame) -> pl.DataFrame:
    text, rest, cells = pl.col("text"), pl.col("rest"), pl.col("cells")
    start = text.str.head(text.str.len_chars() - rest.str.len_chars()).str.splitn(", ", 3)
    values = {field: cells.list.get(position, null_on_oob=True) for field, position in _NATIVE_POSITIONS.items()}
    del values["agent"]
    return (
        lines.with_columns(rest=text.str.extract(_NATIVE_FROM_DATE, 0))
        .drop_nulls("rest")
        .select(
            "line",
            start=start.struct.rename_fields(["client", "user", "agent"]),
            cells=rest.str.split(", "),
            action=rest.str.extract(r", (?:0x[0-9a-fA-F]+|-), (?:Allowed|Denied|Failed)(?:,|\s*$)", 0),
        )
        .filter(cells.list.len() >= len(fields.STANDARD) - 2)
        .select("line", pl.col("start").struct.unnest(), pl.col("action").str.extract("[ADF][a-z]{3,}ed", 0), **values)
    )


def _read_in_utc(found: pl.DataFrame, _options: LogOptions) -> pl.DataFrame:
    return _read(found, "UTC")


def _read_in_local_time(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    return _read(found, options.timezone)


def _read(found: pl.DataFrame, timezone: str) -> pl.DataFrame:
    def word(field: str) -> pl.Expr:
        return pl.col(field).str.to_lowercase() if field in found else pl.lit(None, pl.String)

    if "date" in found and "clock" in found:
        dates, clocks = found["date"], found["clock"]
    else:
        dates, clocks = found["utc_time"].str.splitn(" ", 2).struct.unnest()
    moment = pl.lit(per_distinct(dates, _read_dates).to_series()) + pl.lit(_read_clocks(clocks))
    user = pl.when(word("user") != "anonymous").then(pl.col("user") if "user" in found else None)
    server = pl.col("server") if "server" in found else pl.lit(None, pl.String)
    via_proxy = word("object_source").is_in(_OTHER_PROXIES).fill_null(False)
    found = found.with_columns(
        time=in_utc(moment, timezone),
        user=user.cast(pl.String),
        server=pl.when(~via_proxy).then(server),
        action=word("action"),
        tunnel=word("protocol") == "ssl-tunnel",
        routine=word("service").is_in(_NOT_BROWSING),
        via_proxy=via_proxy,
    )
    return found.with_columns(outcome=_outcome())


def _read_dates(dates: pl.Series) -> pl.DataFrame:
    date = pl.when(pl.first().str.contains(f"^{_DATE}$")).then(pl.first())
    either = pl.coalesce(date.str.to_date(written, strict=False) for written in ("%Y-%m-%d", "%m/%d/%Y"))
    return dates.to_frame().select(either.cast(pl.Datetime("ms")))


def _read_clocks(clocks: pl.Series) -> pl.Series:
    return clocks.str.to_time("%H:%M:%S%.f", strict=False).cast(pl.Duration("ms"))


def _outcome() -> pl.Expr:
    status, action = pl.col("status"), pl.col("action")
    no_action = action.is_null()
    return (
        pl.when((status == 407) | (status.is_in(_CHALLENGED_IF_ANONYMOUS) & pl.col("user").is_null()))
        .then(pl.lit("challenged"))
        .when((action == "denied") | (no_action & status.is_in(_DENIED)))
        .then(pl.lit("denied"))
        .when((action == "failed") | (no_action & (status != 0) & ~status.is_between(100, 599)))
        .then(pl.lit("failed"))
        .otherwise(pl.lit("allowed"))
    )


NATIVE = Dialect("ISA native", frozenset(fields.positions(fields.ISA_2004)), _cut_native, _read_in_local_time)
HEADERLESS = (
    _headerless("16 fields", fields.PAPER),
    _headerless("ISA 2000", fields.ISA_2000),
    _headerless("ISA 2004", fields.ISA_2004),
    _headerless("ISA 2006", fields.ISA_2006),
)
