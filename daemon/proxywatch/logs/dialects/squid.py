"""Squid's access log: its three built-in formats, or any `logformat`."""

import re
from functools import lru_cache
from urllib.parse import unquote

import polars as pl

from proxywatch.base.frames import where
from proxywatch.logs.dialects.dialect import Dialect, in_utc, outcome
from proxywatch.logs.dialects.logformat import LogFormat, compile_logformat
from proxywatch.logs.options import LogOptions

# With any other hierarchy code, the address is a parent cache's.
_DIRECT = ["HIER_DIRECT", "DIRECT", "CLOSEST_DIRECT", "ORIGINAL_DST", "PINNED"]
_NO_SERVER = ["HIER_NONE", "NONE"]

# Admins often append fields to the native format. After a quoted field, only log_mime_hdrs may add any, or else a
# user agent could end the line early with a result of its own.
_ANYTHING_MORE = r"(?:[ \t\r]|$)"
_HEADERS_ONLY = r"(?: \[.*\])?[ \t\r]*$"

# What these fields take in at the seam, where half a line runs into the next.
_SEAMS = {"user": r"://|[A-Z_]+/[0-9]+ | \[", "server": r"^[0-9]+$"}


def _dialect(name: str, definition: str, ending: str) -> Dialect:
    logformat = compile_logformat(definition)
    groups = pl.col("text").str.extract_groups(logformat.pattern + ending).struct.unnest()
    has_quotes = '"' in logformat.pattern
    always = "client" if "client" in logformat.fields else "client_name"
    whole = [~pl.col(field).str.contains(seam) for field, seam in _SEAMS.items() if field in logformat.fields]

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        if has_quotes:
            # Looking for a quote is far quicker than failing to match the pattern.
            lines = where(lines, pl.col("text").str.contains('"', literal=True))
        found = lines.select_seq("line", groups).rename({always: "client"})
        return where(found, pl.all_horizontal(pl.col("client").is_not_null(), *whole))

    return Dialect(
        name,
        logformat.fields,
        cut,
        read_times=lambda _, options: _time(logformat, options.timezone),
        read_user=_decode_user,
        outcome=_outcome,
        routine=pl.col("result").str.starts_with("UDP_"),
        via_proxy=~pl.col("hierarchy").str.strip_prefix("TIMEOUT_").is_in(_DIRECT),
        needs_host=True,
    )


@lru_cache(maxsize=64)
def custom(definition: str) -> Dialect:
    return _dialect("Squid (stated logformat)", definition, _HEADERS_ONLY)


def _time(logformat: LogFormat, timezone: str) -> pl.Expr:
    def number(field: str) -> pl.Expr:
        return pl.col(field).cast(pl.Float64, strict=False) if field in logformat.fields else pl.lit(0)

    if "seconds" in logformat.fields:
        epoch = number("seconds") * 1000 + number("milliseconds")
    elif logformat.time_format:
        is_local = "local_time" in logformat.fields
        written = pl.col("local_time" if is_local else "utc_time")
        time = written.str.to_datetime(logformat.time_format, time_unit="ms", strict=False)
        if "%z" not in logformat.time_format:
            time = in_utc(time, timezone if is_local else "UTC")
        epoch = time.dt.epoch("ms") + number("milliseconds")
    else:
        # Every other format stamps the end of a request.
        epoch = (number("started") * 1000).round() + number("duration_ms").fill_null(0)
    return epoch.cast(pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))


def _decode_user(text: str) -> str | None:
    before, _, last = text.rpartition(" ")
    if last == "-" or re.search("[/?&=]", before):
        # These words are the rest of a URL that held a space.
        text = last
    return unquote(text.replace("\\\\", "\\"))


def _outcome(options: LogOptions) -> pl.Expr:
    result, status = pl.col("result"), pl.col("status")
    refused = result.str.starts_with("TCP_DENIED")
    made_by_squid = pl.col("hierarchy").is_in(_NO_SERVER) & ~result.str.contains("HIT", literal=True).fill_null(False)
    challenged = (refused & status.is_in([401, 407])) | (result.is_null() & (status == 407))
    for code, _, code_status in (stated.partition("/") for stated in options.denied_results):
        refused |= result.str.starts_with(code) & (status == int(code_status) if code_status else True)
    return outcome(
        challenged=challenged,
        denied=refused | (made_by_squid & (status == 403)),
        failed=(status == 0) | (made_by_squid & status.is_between(500, 599)),
    )


_REQUEST = '%>a %[ui %[un [%tl] "%rm %ru %rv" %>Hs %<st'
NATIVE = _dialect("Squid native", "%ts.%03tu %tr %>a %Ss/%03>Hs %<st %rm %ru %[un %Sh/%<a %mt", _ANYTHING_MORE)
COMMON = _dialect("Squid common", f"{_REQUEST} %Ss:%Sh", _HEADERS_ONLY)
COMBINED = _dialect("Squid combined", f'{_REQUEST} "%{{Referer}}>h" "%{{User-Agent}}>h" %Ss:%Sh', _HEADERS_ONLY)
