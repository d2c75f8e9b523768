"""Where a request went, from the several fields that may say so."""

import polars as pl

from proxywatch.addresses import Ranges, canonical_range
from proxywatch.columns import prefixed
from proxywatch.distinct import per_value
from proxywatch.logs.dialect import Dialect, given, is_junk
from proxywatch.logs.options import LogOptions
from proxywatch.logs.urls import read_hosts, read_origins, read_servers

PLACE_FIELDS = (
    "origin",  # of the URL
    "stated_host",  # goes before the URL's host
    "fallback_host",  # serves where the URL has none
    "server",  # the address that the proxy connected to
    "server_port",
    "hierarchy",
    "object_source",
)

_column = pl.col
_stated = (
    pl.when(given("stated_host"))
    .then(pl.when(_column("stated_host").ne_missing(_column("url_written"))).then("stated_host"))
    .when(_column("url_written").is_null() & given("fallback_host"))
    .then("fallback_host")
)
_by_address = _column("url_address").is_not_null() | _column("stated_address").is_not_null()
_has_host = _column("stated_written").is_not_null() | _column("url_written").is_not_null()
_host = pl.when(_column("stated_written").is_null()).then("url_name").otherwise("stated_name")
_ip = pl.when(_by_address).then(pl.coalesce("url_public", "stated_public")).otherwise("server_public")
_server_port = _column("server_port").cast(pl.UInt16, strict=False).cast(pl.Int32)
_PLACE = {
    "host": _host,
    "ip": _ip,
    # Beside the proxy's address stands the proxy's port.
    "port": pl.coalesce(
        "url_port",
        pl.when(_column("server_public").is_not_null() & (_server_port > 0)).then(_server_port),
        "url_scheme_port",
        pl.when(_column("server_address").is_null() & ~_column("via_proxy") & (_server_port > 0)).then(_server_port),
    ),
    "url_is_tunnel": _column("url_is_tunnel"),
    "diverted": _column("diverted"),
    "has_host": _has_host,
    "bad_host": _has_host & ~_by_address & _host.is_null() & _ip.is_null(),
    "bad_port": is_junk(_column("server_port"), _column("server_port").cast(pl.Int64, strict=False)),
}


def read_places(fields: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives `host`, `ip` and `port`, whether the request was `diverted` to a block page, and what is wrong with it."""
    found = fields.with_columns_seq(
        *prefixed("url", read_origins(fields["origin"])), via_proxy=dialect.via_proxy.fill_null(False)
    )
    stated, server = found.select_seq(_stated, pl.when(~_column("via_proxy")).then("server"))
    found = found.hstack([*prefixed("stated", read_hosts(stated)), *prefixed("server", read_servers(server))])
    return _apply_options(found, options).select_seq(**_PLACE)


def _apply_options(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    def within(column: str, ranges: Ranges) -> pl.Expr:
        return pl.lit(per_value(found[column], ranges.holds, pl.Boolean)).fill_null(False)

    diverted = pl.lit(False)
    if block_pages := Ranges(filter(canonical_range, options.block_pages)):
        by_name = pl.col("url_name").is_in(options.block_pages).fill_null(False)
        diverted = within("server_address", block_pages) & ~by_name & ~within("url_address", block_pages)
    if ours := Ranges(filter(canonical_range, options.proxy_addresses + options.block_pages)):
        columns = ("server_public", "url_public", "stated_public")
        found = found.with_columns_seq(pl.when(~within(column, ours)).then(column) for column in columns)
    return found.with_columns_seq(diverted=diverted)
