"""The hosts, addresses and ports that a line names. A URL's credentials, path and query stop here."""

import polars as pl

from proxywatch.addresses import ADDRESS, INTERNAL, IPV4, canonical_address
from proxywatch.distinct import rewrite_unusual
from proxywatch.hosts import canonical_hosts

_SCHEME_PORTS = {"http://": 80, "https://": 443, "ftp://": 21}

# Browsers end the host at a backslash too. Without a scheme, only a tunnel's `host:port` names a host.
ORIGIN = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#\\]+|[^/?#\\]+:[0-9]+$)"
# An app's `android-app://…` names no host.
WEB_ORIGIN = r"^(?i-u:https?|ftp)://[^/?#\\]+"

_text, _host = pl.first(), pl.col("host")
_is_address = _host.str.contains(ADDRESS)
_public = pl.when(_is_address & ~_host.str.contains(INTERNAL)).then(_host).alias("public")
_KINDS = (pl.when(~_is_address).then(_host).alias("name"), pl.when(_is_address).then(_host).alias("address"), _public)

_PARTS = (
    _text.str.extract(r":[0-9]+$", 0).str.slice(1).cast(pl.UInt16, strict=False).cast(pl.Int32).alias("port"),
    pl.coalesce(
        pl.when(_text.str.head(len(scheme)).str.to_lowercase() == scheme).then(pl.lit(port, pl.Int32))
        for scheme, port in _SCHEME_PORTS.items()
    ).alias("scheme_port"),
    _text.str.contains("/", literal=True).not_().alias("is_tunnel"),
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
