"""Where a request went, from the several fields that may say so. A URL's credentials, path and query stop here."""

import re

import polars as pl

from proxywatch.base.frames import per_value, prefixed, rewrite_unusual
from proxywatch.logs.dialects.dialect import Dialect, given, is_junk
from proxywatch.logs.options import LogOptions
from proxywatch.names.addresses import ADDRESS, INTERNAL, IPV4, Ranges, canonical_address, canonical_range
from proxywatch.names.hosts import canonical_hosts
from proxywatch.names.sites import site_or_address

_SCHEME_PORTS = {"http://": 80, "https://": 443, "ftp://": 21}

# Browsers end the host at a backslash too.
_AUTHORITY = r"[^/?#\\]"
_DOTLESS = r"[0-9]*[A-Za-z_][A-Za-z0-9_-]*"
_USUAL_PORTS = ("80", "443", "8000", "8080", "8443")
# A password may hold those characters too, and then what seems a host is a user name: see `_without_credentials`.
_UP_TO_A_LATER_AT = (
    rf"(?:(?:{_AUTHORITY}*@)?{_DOTLESS}[:/?#\\].*@{_AUTHORITY}*"
    rf"|{_AUTHORITY}*:[0-9]*[/?#\\].*@[A-Za-z0-9-]+\.[A-Za-z0-9.:-]+/"
    rf"|{_AUTHORITY}+)"
)
_FTP = rf"(?i-u:ftp)://.*@{_AUTHORITY}*"
# Without a scheme, only a tunnel's `host:port` names a host.
ORIGIN = rf"^(?:{_FTP}|[A-Za-z][A-Za-z0-9+.-]*://{_UP_TO_A_LATER_AT}|{_AUTHORITY}+:[0-9]+$)"
# An app's `android-app://…` names no host.
WEB_ORIGIN = rf"^(?:{_FTP}|(?i-u:https?|ftp)://{_UP_TO_A_LATER_AT})"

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


def _strip_credentials(origins: pl.Series) -> pl.Series:
    return rewrite_unusual(origins, "^[^@]*$", _without_credentials)


def read_origins(origins: pl.Series) -> pl.DataFrame:
    """Gives the columns of `read_hosts`, the `port` if one is stated, the `scheme_port` and `is_tunnel`."""
    origins = _strip_credentials(origins)
    return origins.to_frame().select_seq(_PARTS).hstack(read_hosts(_as_written(origins)))


def read_hosts(texts: pl.Series) -> pl.DataFrame:
    """Gives the host as `written`, then as a `name` or an `address`, and the address again if it is `public`."""
    return canonical_hosts(texts).to_frame("host").select_seq(*_KINDS, written=texts)


def read_referers(origins: pl.Series) -> pl.DataFrame:
    """Gives the `referer_host`: a name or a public address."""
    hosts = canonical_hosts(_as_written(_strip_credentials(origins))).to_frame("host")
    return hosts.select_seq(referer_host=pl.when(~_is_address | ~_host.str.contains(INTERNAL)).then(_host))


def read_servers(texts: pl.Series) -> pl.DataFrame:
    """Gives the `address`, and the address again if it is `public`."""
    return rewrite_unusual(texts, f"^{IPV4}$", canonical_address).to_frame("host").select_seq(_public, address=_host)


def _as_written(origins: pl.Series) -> pl.Series:
    return origins.str.replace(r"^[^/]*//", "").str.replace(r":[0-9]*$", "")


def _without_credentials(origin: str) -> str:
    """Leaves only the scheme where there is no telling the host from a piece of a password, a path or a query."""
    scheme, authority, rest = re.findall(rf"(?s)^([^/]*//)?({_AUTHORITY}*)(.*)", origin)[0]
    credentials, _, host = authority.rpartition("@")
    between, _, later_host = rest.rpartition("@")
    is_ftp, is_dotless = scheme.lower() == "ftp://", re.fullmatch(_DOTLESS, host.partition(":")[0])
    if is_dotless:
        may_be_a_user = is_ftp or ":" in authority + between or rest.startswith("\\")
    else:
        port = re.search(r":([^\]]*)$", host)
        may_be_a_user = port is not None and (is_ftp or port[1] not in _USUAL_PORTS)
    if not (rest and may_be_a_user):
        return f"{scheme}{host}"
    is_clear = is_ftp and is_dotless and ":" in host and not credentials and not re.search("[?#@]", between)
    return f"{scheme}{later_host if is_clear else ''}"


DESTINATION_FIELDS = (
    "origin",  # of the URL
    "stated_host",  # goes before the URL's host
    "fallback_host",  # serves where the URL has none
    "asked_host",  # the URL's host before any rewrite
    "sent_host",  # with its scheme and port, after any rewrite
    "sni",  # names a tunnel to a bare address
    "spliced",  # null unless the tunnel was passed on unopened
    "server",  # the address that the proxy connected to
    "server_port",
    "hierarchy",
    "object_source",
)

_column = pl.col
_has_later_at = _column("origin").str.contains(rf"//{_AUTHORITY}*[/?#\\]").fill_null(False)
_stated = (
    # The proxy too may have taken a user name for the host.
    pl.when(_has_later_at)
    .then(None)
    .when(given("stated_host"))
    .then(pl.when(_column("stated_host").ne_missing(_column("url_written"))).then("stated_host"))
    .when(given("sni") & _column("url_name").is_null())
    .then("sni")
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
    "has_name": _found_host.is_not_null(),
    "bad_host": _has_host
    & _column("url_written").ne_missing("")
    & ~_by_address
    & _found_host.is_null()
    & _ip.is_null(),
    "bad_port": is_junk(_column("server_port"), _column("server_port").cast(pl.Int64, strict=False)),
}
# A rewriter that answers a CONNECT with a URL, as squidGuard does, makes Squid try a host of this name.
SCHEMES_AS_HOSTS = ("http", "https")


def read_destination_fields(fields: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Takes the DESTINATION_FIELDS."""
    found = fields.with_columns_seq(
        *prefixed("url", read_origins(fields["origin"])), via_proxy=dialect.via_proxy.fill_null(False), diverted=False
    )
    if {"asked_host", "sent_url"} & dialect.fields:
        found = _before_rewriting(found, options)
    if "sni" in dialect.fields:
        found = _with_fitting_sni(found, options)
    stated, server = found.select_seq(_stated.alias("stated"), pl.when(~_column("via_proxy")).then("server"))
    found = found.hstack([*prefixed("stated", read_hosts(stated)), *prefixed("server", read_servers(server))])
    return _apply_options(found, options).select_seq(**_DESTINATION)


def _before_rewriting(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    """Makes the URL's host the one that the client asked for, and notes if a rewriter sent the request elsewhere."""

    def host(columns: pl.DataFrame) -> pl.Series:
        return columns["name"].fill_null(columns["address"])

    url = found.select_seq(pl.col(f"url_{name}").alias(name) for name in ("name", "address", "public", "written"))
    asked = read_hosts(found.select_seq(pl.when(given("asked_host") & ~_has_later_at).then("asked_host")).to_series())
    is_given = host(asked).is_not_null()
    asked = pl.DataFrame([asked[name].zip_with(is_given, url[name]) for name in url.columns])
    sent = host(read_origins(found["sent_host"].fill_null(found["origin"])))
    is_rewritten = ((sent != host(asked)) & sent.ne_missing(found["sni"])).fill_null(False)
    sent_site, asked_site = (per_value(names, site_or_address, pl.String) for names in (sent, host(asked)))
    return found.with_columns_seq(
        *prefixed("url", asked),
        *(pl.when(~is_rewritten).then(name) for name in ("server", "url_port", "url_scheme_port")),
        # A rewrite within a site, as to its safe search, still serves that site.
        diverted=is_rewritten & (sent_site.ne_missing(asked_site) | sent.is_in(options.block_pages)),
    )


def _with_fitting_sni(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    """A request that a filter has sent elsewhere still bears the SNI of the site that it never reached."""
    to_block_page = _column("url_name").is_in([*options.block_pages, *SCHEMES_AS_HOSTS]).fill_null(False)
    to_block_page |= _within(found["url_address"], options.block_pages)
    is_turned = (to_block_page & given("sni") & ~_column("sni").is_in(options.block_pages)).fill_null(False)
    # That may be a block page which the config doesn't name, so it proves no visit to the site.
    is_inside = _column("url_address").is_not_null() & _column("url_public").is_null()
    is_inside &= given("spliced") | ~_column("url_is_tunnel")
    return found.with_columns_seq(
        pl.when(is_turned | ~is_inside).then("sni"),
        pl.when(~is_turned).then("url_name"),
        pl.when(~is_turned).then("server"),
        _column("diverted") | is_turned,
    )


def _within(addresses: pl.Series, names_and_ranges: tuple[str, ...]) -> pl.Expr:
    ranges = Ranges(filter(canonical_range, names_and_ranges))
    return pl.lit(per_value(addresses, ranges.holds, pl.Boolean)).fill_null(False) if ranges else pl.lit(False)


def _apply_options(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    if not (ours := options.proxy_addresses + options.block_pages):
        return found
    pages = options.block_pages
    is_asked_for = _column("url_name").is_in(pages).fill_null(False) | _within(found["url_address"], pages)
    return found.with_columns_seq(
        *(pl.when(~_within(found[name], ours)).then(name) for name in ("server_public", "url_public", "stated_public")),
        _column("diverted") | (_within(found["server_address"], pages) & ~is_asked_for),
    )
