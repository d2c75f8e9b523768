"""What the fields of ISA Server and Forefront TMG mean, in either of their log formats."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

import polars as pl

from proxywatch.base.cache import Cache
from proxywatch.base.frames import rows_at
from proxywatch.logs.dialects.dialect import Dialect, given, in_utc, outcome
from proxywatch.logs.options import LogOptions

_CHALLENGED_IF_ANONYMOUS = [5, 12209]
_DENIED = [12202, 12204, 12209, 12217, 12232, 12234, 12235]
_NOT_BROWSING = ["w3reverseproxy", "fwsrv"]
_OTHER_PROXIES = ["upstream", "member"]

DATE = r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{4})"
CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}"

_DATES = Cache()

# The first line of a firewall log that has no header: packet filter, ISA 2004 and later, ISA 2000.
FIREWALL_LINE = (
    rf"^(?:[^,\t]+(?:, |\t))?{DATE}(?:, |\t){CLOCK}(?:, |\t)(?:[0-9.]+(?:, |\t)){{0,2}}(?i:TCP|UDP|ICMP|IGMP)[,\t]"
    rf"|{CLOCK}(?:, |\t)fwsrv[,\t]"
)


def isa_dialect(
    name: str, known_fields: Iterable[str], cut: Callable[[pl.DataFrame], pl.DataFrame], in_local_time: bool
) -> Dialect:
    return Dialect(
        name,
        frozenset(known_fields),
        cut,
        read_times=lambda found, options: in_utc(_read_times(found), options.timezone if in_local_time else "UTC"),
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
    dates = _DATES.get(days, lambda firsts: _read_dates(rows_at(days, firsts))).to_series()
    return pl.lit(dates) + pl.lit(clocks).str.to_time("%H:%M:%S%.f", strict=False).cast(pl.Duration("ms"))


def _read_dates(days: pl.DataFrame) -> pl.DataFrame:
    def read(written: str | None, log_date: str | None) -> datetime | None:
        # Real logs have lines with a garbled year. The header's #Date supplies it, if the month and day agree.
        if written and log_date and written[-6:] == log_date[-6:] and not re.match("[0-9]{4}-", written):
            written = log_date
        return _read_date(written or "")

    return pl.Series("date", [read(*day) for day in days.rows()], pl.Datetime("ms")).to_frame()


def _read_date(text: str) -> datetime | None:
    if not re.fullmatch(DATE, text):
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
