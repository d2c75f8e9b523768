"""What a sample of requests shows about the logging: missing fields, and settings that seem to be needed."""

import polars as pl

from proxywatch.logs.dialects import isa_native
from proxywatch.logs.dialects.dialect import Dialect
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


def advise(requests: pl.DataFrame, dialect: Dialect, options: LogOptions) -> list[str]:
    advice = [f"no {weakness}" for column, weakness in _WEAKNESSES.items() if not requests[column].count()]
    if "mime" not in dialect.fields:
        advice.append(f"no {_NO_TYPES}")
    if dialect is isa_native.NATIVE and "timezone" not in options.model_fields_set:
        advice.append("this format has local time, which is read as UTC; set `timezone` for the source")
    if "result" in dialect.fields and "denied" not in requests["outcome"]:
        advice.append("no denials: if a filter blocks by redirecting, set `denied_results` or `block_pages`")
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
