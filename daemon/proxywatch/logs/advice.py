"""What a sample of requests shows about the logging: missing fields, and settings that seem to be needed."""

from collections import Counter

import polars as pl

from proxywatch.base.words import counted
from proxywatch.logs.destinations import SCHEMES_AS_HOSTS
from proxywatch.logs.dialects import isa_native, squid
from proxywatch.logs.dialects.dialect import Dialect
from proxywatch.logs.dialects.logformat import LogFormat
from proxywatch.logs.options import LogOptions

# Column: what the log lacks if it is always null, and what that costs.
_WEAKNESSES = {
    "host": "host names (cs-uri, %ru): name lists and the network have only referers and addresses to go by",
    "ip": "server addresses (r-ip, %<a): listed addresses and ranges match only requests for a bare address",
    "status": "statuses (sc-status, %>Hs): a refusal may be taken for a visit, and then opens no window",
    "user": "user names (cs-username, %un): people who share an address share their windows",
    "referer_host": "referers (cs-referred, %{Referer}>h): a request to a bare address can't be tied to a site",
    "browser": "user agents (c-agent, %{User-Agent}>h): programs that retry are harder to tell from people",
    "uploaded": "upload sizes (both cs-bytes and sc-bytes, %>st): the detector set can't see odd uploads",
    "downloaded": "download sizes (both cs-bytes and sc-bytes, %<st): proposals can't weigh large downloads",
    "duration_ms": "durations (time-taken, %tr): long tunnels go unnoticed, and fall in the window of their end",
}
_NO_TYPES = "content types (cs-mime-type, %mt): pages are told from their parts by the URL alone"

# No server gets the refusals of this many names, unless it is the proxy itself.
_NAMES_ON_A_PROXY = 5

_is_first_line = pl.col("result").str.contains("^(?:TAG_)?NONE") & (pl.col("method") == "CONNECT")
_lacks_mode = pl.col("bump_mode").is_null()
# What a line can show of how Squid is run.
_SIGNS = {
    "intercepts": _is_first_line & pl.col("status").str.contains("^0+$") & pl.col("url").str.contains(r"^[0-9.]+:|^\["),
    "bumps": _is_first_line & (pl.col("status") == "200") & _lacks_mode,
    "rewrites": pl.col("url").str.contains(f"^(?:{'|'.join(SCHEMES_AS_HOSTS)}):[0-9]+$"),
    "has_sni": pl.col("sni").is_not_null(),
    "has_mode": ~_lacks_mode,
}
_SIGN_FIELDS = ("result", "method", "status", "url", "sni", "bump_mode", "more")
# Those after Squid's native ones, apart from the headers of log_mime_hdrs.
_MORE_COLUMNS = pl.col("more").str.replace(r"\[.*\] \[.*\]\s*$", "").str.count_matches(r'(?:"(?:[^"\\]|\\.)*"|\S)+')


def count_signs(lines: pl.DataFrame, dialect: Dialect) -> Counter[str | int]:
    """Counts the lines of a Squid log that show each sign, and those with each number of appended columns.

    The requests can't tell, as some of these lines are no request.
    """
    found = (squid.APPENDED if dialect is squid.NATIVE else dialect).cut(lines)
    if found.is_empty():
        return Counter()
    found = found.with_columns(pl.lit(None, pl.String).alias(name) for name in _SIGN_FIELDS if name not in found)
    signs = found.select(**_SIGNS).sum().row(0, named=True)
    return Counter({**signs, **dict(found.select(_MORE_COLUMNS).to_series().drop_nulls().value_counts().rows())})


def advise(requests: pl.DataFrame, signs: Counter[str | int], dialect: Dialect, options: LogOptions) -> list[str]:
    advice = _on_requests(requests, dialect, options) if requests.height else []
    return advice + _on_logformat(signs, dialect.logformat, options) if dialect.logformat else advice


def _on_logformat(signs: Counter[str | int], logformat: LogFormat, options: LogOptions) -> list[str]:
    advice = []
    read = bool(signs["has_sni"]) + bool(signs["has_mode"])
    if signs["intercepts"] and read < 2:
        advice.append(
            "Squid intercepts TLS, and without %ssl::>sni and %ssl::bump_mode the connections that it blocks go unseen"
        )
    elif signs["bumps"]:
        advice.append("Squid uses SslBump, and without %ssl::bump_mode a connection that it ends is no known refusal")
    if (signs["rewrites"] or options.block_pages) and not logformat.has_asked_host:
        advice.append(
            "after a rewrite %ru shows the block page, and without %>rd the site that was blocked goes unseen"
        )
    appended = next((count for count, _ in signs.most_common() if isinstance(count, int) and count), 0)
    if appended > read:
        advice.append(
            f"{counted(appended - read, 'column')} after Squid's native ones left unread; "
            "state the `logformat` of squid.conf for the source"
        )
    if advice:
        advice.append(
            "this format, in squid.conf, has all that is needed, and is recognised without a setting:\n"
            f"logformat proxywatch {squid.RECOMMENDED_FORMAT}"
        )
    if options.logformat and logformat.unread:
        advice.append(f"columns of the `logformat` that are left unread: {' '.join(logformat.unread)}")
    return advice


def _on_requests(requests: pl.DataFrame, dialect: Dialect, options: LogOptions) -> list[str]:
    advice = [f"no {weakness}" for column, weakness in _WEAKNESSES.items() if not requests[column].count()]
    if "mime" not in dialect.fields:
        advice.append(f"no {_NO_TYPES}")
    if dialect is isa_native.NATIVE and "timezone" not in options.model_fields_set:
        advice.append("this format has local time, which is read as UTC; set `timezone` for the source")
    if "result" in dialect.fields and "denied" not in requests["outcome"]:
        advice.append("no denials: if a filter blocks without leaving a mark, see `denied_results` and `block_pages`")
    if address := _likely_proxy(requests):
        advice.append(f"{address} is logged for most refusals; if it is the proxy, add it to `proxy_addresses`")
    return advice


def _likely_proxy(requests: pl.DataFrame) -> str | None:
    refused = requests.filter(pl.col("outcome").is_in(["denied", "challenged"])).select("ip", "host").drop_nulls()
    names = refused.unique()["ip"].value_counts(sort=True)
    if names.is_empty():
        return None
    address, count = names.row(0)
    return str(address) if count >= _NAMES_ON_A_PROXY and count * 2 > names["count"].sum() else None
