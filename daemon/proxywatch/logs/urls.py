"""The host and port of a URL. Credentials, path and query stop here."""

import polars as pl

from proxywatch.addresses import ADDRESS, INTERNAL, IPV4, canonical_address
from proxywatch.distinct import per_distinct, rewrite_unusual
from proxywatch.hosts import canonical_hosts

_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "ws": 80, "wss": 443}

# Browsers end the host at a backslash too. Without a scheme, only a tunnel's `host:port` names a host.
_ORIGIN = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#\\]+|[^/?#\\]+:[0-9]+$)"
_WEB_ORIGIN = r"^(?i:https?|ftp)://[^/?#\\]+"


def read_urls(urls: pl.Series) -> pl.DataFrame:
    """Gives the columns of `read_hosts`, with `port` if the URL states one and `scheme_port` if it has a scheme."""
    return per_distinct(urls.str.extract(_ORIGIN, 0), _read_origins)


def read_referers(urls: pl.Series) -> pl.Series:
    """Gives a name or a public address. An app's `android-app://…` names no host."""

    def describe(origins: pl.Series) -> pl.DataFrame:
        return _read_origins(origins).select(pl.coalesce("name", "public"))

    return per_distinct(urls.str.extract(_WEB_ORIGIN, 0), describe).to_series()


def read_hosts(texts: pl.Series) -> pl.DataFrame:
    """Gives `given` (true for any text, even junk), `name`, `address`, and the address again if it is `public`."""
    host = pl.first()
    is_address = host.str.contains(ADDRESS)
    return (
        canonical_hosts(texts)
        .to_frame()
        .select(
            name=pl.when(~is_address).then(host),
            address=pl.when(is_address).then(host),
            public=pl.when(is_address & ~host.str.contains(INTERNAL)).then(host),
            given=pl.lit(texts.is_not_null()),
        )
    )


def read_addresses(texts: pl.Series) -> pl.Series:
    return rewrite_unusual(texts, f"^{IPV4}$", canonical_address)


def _read_origins(origins: pl.Series) -> pl.DataFrame:
    origin = pl.first()
    port = origin.str.extract(r":[0-9]*$", 0)
    parts = origins.to_frame().select(
        host=origin.str.replace(r"^[^/]*//(?:.*@)?|^.*@", "").str.strip_suffix(port.fill_null("")),
        port=port.str.slice(1).cast(pl.UInt16, strict=False),
        scheme_port=origin.str.extract(r"^[A-Za-z]+://", 0)
        .str.to_lowercase()
        .replace_strict({f"{scheme}://": port for scheme, port in _DEFAULT_PORTS.items()}, default=None),
        is_tunnel=~origin.str.contains("/", literal=True),
    )
    return read_hosts(parts["host"]).hstack(parts.drop("host"))
