"""Where a request went, from the several fields that may say so. A URL's credentials, path and query stop here."""

import polars as pl

from proxywatch.base.frames import per_value, prefixed, rewrite_unusual
from proxywatch.logs.dialects.dialect import Dialect, given, is_junk
from proxywatch.logs.options import LogOptions
from proxywatch.names.addresses import ADDRESS, INTERNAL, IPV4, Ranges, canonical_address, canonical_range
from proxywatch.names.hosts import canonical_hosts

_SCHEME_PORTS = {"http://": 80, "https://": 443, "ftp://": 21}

# Browsers end the host at a backslash too. Without a scheme, only a tunnel's `host:port` names a host.
ORIGIN = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#\\]+|[^/?#\\]+:[0-9]+$)"
# An app's `android-app://…` names no host.
WEB_ORIGIN = r"^(?i-u:https?|ftp)://[^/?#\\]+"

_origin, _host = pl.first(), pl.col("host")
_is_address = _host.str.contains(ADDRESS)
_public = pl.when(_is_address & ~_host.str.contains(INTERNAL)).then(_host).alias("public")
_KINDS = (pl.when(~_is_address).then(_host).alias("name"), pl.when(_is_address).then(_host).alias("address"), _public)

_PARTS = (
    _origin.str.extract(r":[0-9]+$", 0).str.slice(1).cast(pl.UInt16, strict=False).cast(pl.Int32).alias("port"),
    pl.coalesce(
        pl.when(_origin.str.head(len(scheme)).str.to_lowercase() == scheme).then(pl.lit(port, pl.Int32))
        for scheme, port in _SCHEME_PORTS.items()
    ).alias("scheme_port"),
    _origin.str.contains("/", literal=True).not_().alias("is_tunnel"),
)


def read_origins(origins: pl.Series) -> pl.DataFrame:
    """Gives the columns of `read_hosts`, the `port` if one is stated, the `scheme_port` and `is_tunnel`."""
    return origins.to_frame().select_seq(_PARTS).hstack(read_hosts(_as_written(origins)))


def read_hosts(texts: pl.Series) -> pl.DataFrame:
    """Gives the host as `written`, then as a `name` or an `address`, and the address again if it is `public`."""
    return canonical_hosts(texts).to_frame("host").select_seq(*_KINDS, written=texts)


def read_referers(origins: pl.Series) -> pl.DataFrame:
    """Gives the `referer_host`: a name or a public address."""
    hosts = canonical_hosts(_as_written(origins)).to_frame("host")
    return hosts.select_seq(referer_host=pl.when(~_is_address | ~_host.str.contains(INTERNAL)).then(_host))


def read_servers(texts: pl.Series) -> pl.DataFrame:
    """Gives the `address`, and the address again if it is `public`."""
    return rewrite_unusual(texts, f"^{IPV4}$", canonical_address).to_frame("host").select_seq(_public, address=_host)


def _as_written(origins: pl.Series) -> pl.Series:
    return origins.str.replace(r"^[^/]*//(?:.*@)?|^.*@", "").str.replace(r":[0-9]*$", "")


DESTINATION_FIELDS = (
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
_found_host = pl.when(_column("stated_written").is_null()).then("url_name").otherwise("stated_name")
_ip = pl.when(_by_address).then(pl.coalesce("url_public", "stated_public")).otherwise("server_public")
_server_port = _column("server_port").cast(pl.UInt16, strict=False).cast(pl.Int32)
_DESTINATION = {
    "host": _found_host,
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
    "bad_host": _has_host & ~_by_address & _found_host.is_null() & _ip.is_null(),
    "bad_port": is_junk(_column("server_port"), _column("server_port").cast(pl.Int64, strict=False)),
}


def read_destination_fields(fields: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives `host`, `ip` and `port`, whether the request was `diverted` to a block page, and what is wrong with it."""
    found = fields.with_columns_seq(
        *prefixed("url", read_origins(fields["origin"])), via_proxy=dialect.via_proxy.fill_null(False)
    )
    stated, server = found.select_seq(_stated, pl.when(~_column("via_proxy")).then("server"))
    found = found.hstack([*prefixed("stated", read_hosts(stated)), *prefixed("server", read_servers(server))])
    return _apply_options(found, options).select_seq(**_DESTINATION)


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
