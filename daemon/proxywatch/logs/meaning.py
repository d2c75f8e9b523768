"""From the fields of a line to a request, by rules that hold in every dialect."""

import re
from functools import cache, lru_cache

import polars as pl

from proxywatch.addresses import Ranges, canonical_address, canonical_range
from proxywatch.distinct import per_value
from proxywatch.hosts import canonical_host
from proxywatch.logs.content import content, content_of_type, is_browser
from proxywatch.logs.dialect import ABSENT, NUMBER_FIELDS, TEXT_FIELDS, Dialect
from proxywatch.logs.options import LogOptions
from proxywatch.logs.request import REQUEST, Content, Outcome
from proxywatch.logs.urls import read_hosts, read_referers, read_servers, read_urls

# Past these a figure is a fault of the logger, and a sum of millions of them still fits in 64 bits.
_LIMITS = {"uploaded": 2**40, "downloaded": 2**40, "duration_ms": 2**32}
_YEARS_1_TO_9999_MS = (-62_135_596_800_000, 253_402_300_799_999)
_MAX_LABEL = 256


def interpret(found: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives each line the columns of a request, its `format`, whether it is `accepted`, and a `reason` if rejected."""
    found = dialect.read(found.with_columns(_typed(tuple(found.columns))), options)
    url = read_urls(found["url"]).rename(lambda name: f"url_{name}")
    found = found.hstack(url)
    stated, server = found.select(_stated_host_and_server())
    found = found.with_columns(
        *read_hosts(stated).rename(lambda name: f"stated_{name}"),
        *read_servers(server).rename(lambda name: f"server_{name}"),
        client_address=per_value(found["client"], _read_client, pl.String),
        user=per_value(found["user"], _read_label, pl.String),
        proxy_category=per_value(found["proxy_category"], _read_label, pl.String),
        method=per_value(found["method"], _read_method, pl.String),
        referer_host=read_referers(found["referer"]),
        by_type=per_value(found["mime"], content_of_type, Content),
        browser=per_value(found["agent"], is_browser, pl.Boolean),
    )
    found = _apply_options(found, options)
    found = found.with_columns(_destination()).with_columns(_verdict(dialect.needs_host, "mime" in dialect.fields))
    return found.with_columns(
        client="client_address",
        accepted=~pl.col("routine") & pl.col("reason").is_null(),
        reason=pl.when(~pl.col("routine")).then("reason"),
        format=pl.lit(dialect.name),
    )[[*REQUEST, "format", "accepted", "reason"]]


@lru_cache(maxsize=64)
def _typed(columns: tuple[str, ...]) -> list[pl.Expr]:
    typed = [pl.lit(None, pl.String).alias(field) for field in TEXT_FIELDS if field not in columns]
    for field in NUMBER_FIELDS:
        written = pl.col(field) if field in columns else pl.lit(None, pl.String)
        typed += [written.cast(pl.Int64, strict=False).alias(field), written.alias(f"{field}_written")]
    return typed


def _is_junk(field: str) -> pl.Expr:
    return ~pl.when(pl.col(field).is_null()).then(f"{field}_written").str.contains(r"^-?[0-9]*$").fill_null(True)


def _given(field: str) -> pl.Expr:
    return pl.all_horizontal(pl.col(field) != absent for absent in ABSENT).fill_null(False)


@cache
def _stated_host_and_server() -> list[pl.Expr]:
    in_url = pl.col("url_written")
    stated = (
        pl.when(_given("stated_host"))
        .then(pl.when(pl.col("stated_host").ne_missing(in_url)).then("stated_host"))
        .when(in_url.is_null() & _given("fallback_host"))
        .then("fallback_host")
    )
    return [stated, pl.when(~pl.col("via_proxy").fill_null(False)).then("server")]


def _read_client(text: str) -> str | None:
    # Squid can be told to log its clients' names.
    return canonical_address(text) or (canonical_host(text) if re.search(r"\.[A-Za-z]+$", text) else None)


def _read_label(text: str) -> str | None:
    label = text[:_MAX_LABEL]
    if not label.isprintable():
        label = "".join(character if character.isprintable() else "\ufffd" for character in label)
    return None if label in ABSENT else label


def _read_method(text: str) -> str | None:
    return text.upper() if re.fullmatch(r"[A-Za-z][A-Za-z_-]{0,31}", text) else None


def _apply_options(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    def within(column: str, ranges: Ranges) -> pl.Expr:
        return pl.lit(per_value(found[column], ranges.holds, pl.Boolean)).fill_null(False)

    if block_pages := Ranges(filter(canonical_range, options.block_pages)):
        by_name = pl.col("url_name").is_in(options.block_pages).fill_null(False)
        diverted = within("server_address", block_pages) & ~by_name & ~within("url_address", block_pages)
        found = found.with_columns(outcome=pl.when(diverted).then(pl.lit("denied", Outcome)).otherwise("outcome"))
    if ours := Ranges(filter(canonical_range, options.proxy_addresses + options.block_pages)):
        columns = ("server_public", "url_public", "stated_public")
        found = found.with_columns(pl.when(~within(column, ours)).then(column) for column in columns)
    return found


@cache
def _destination() -> list[pl.Expr]:
    column = pl.col
    by_address = column("url_address").is_not_null() | column("stated_address").is_not_null()
    # Beside the proxy's address stands the proxy's port.
    server_port = column("server_port").cast(pl.UInt16, strict=False).cast(pl.Int32)
    no_server = column("server_address").is_null() & ~column("via_proxy").fill_null(False)
    port = pl.coalesce(
        "url_port",
        pl.when(column("server_public").is_not_null() & (server_port > 0)).then(server_port),
        "url_scheme_port",
        pl.when(no_server & (server_port > 0)).then(server_port),
    )
    return [
        pl.when(column("stated_written").is_null()).then("url_name").otherwise("stated_name").alias("host"),
        pl.when(by_address).then(pl.coalesce("url_public", "stated_public")).otherwise("server_public").alias("ip"),
        port.alias("port"),
        (column("tunnel") | column("url_is_tunnel") | (column("method") == "CONNECT")).fill_null(False).alias("tunnel"),
        (column("stated_written").is_not_null() | column("url_written").is_not_null()).alias("has_host"),
        by_address.alias("by_address"),
    ]


@cache
def _verdict(needs_host: bool, logs_types: bool) -> list[pl.Expr]:
    column = pl.col
    faults = {
        "bad_time": ~column("time").to_physical().is_between(*_YEARS_1_TO_9999_MS).fill_null(False),
        "bad_client": column("client_address").is_null(),
        "bad_number": pl.any_horizontal(map(_is_junk, NUMBER_FIELDS)),
        "bad_host": column("has_host") & ~column("by_address") & column("host").is_null() & column("ip").is_null(),
    }
    reasons = pl.Enum(list(faults))
    routine = column("routine").fill_null(False) | (column("client") == "-") | (~column("has_host") & needs_host)
    served = (column("outcome") == "allowed") & (column("status") < 300).fill_null(True)
    url = pl.when(~column("tunnel") & _given("url")).then("url")
    return [
        pl.coalesce(pl.when(fault).then(pl.lit(reason, reasons)) for reason, fault in faults.items()).alias("reason"),
        routine.alias("routine"),
        *(pl.when(column(field).is_between(0, limit)).then(field) for field, limit in _LIMITS.items()),
        pl.when(~column("tunnel")).then(content(url, column("by_type"), served, logs_types)).alias("content"),
    ]
