"""One spelling for each host, so that logs and lists agree: lower-case ASCII, or a canonical address."""

import re
import socket
from urllib.parse import unquote

import idna
import polars as pl

from proxywatch.base.frames import rewrite_unusual
from proxywatch.names.addresses import IPV4, canonical_address

MAX_NAME = 253

# Underscores are against the standard but common. No top-level domain is a number.
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?![0-9]+$)[a-z0-9_][a-z0-9_-]{0,62}")
_NUMBERS = re.compile(r"(?:(?:0x[0-9a-f]{1,8}|[0-9]{1,12})\.){0,3}(?:0x[0-9a-f]{1,8}|[0-9]{1,12})")
_USUAL = rf"^(?:(?:[a-z0-9_-]{{1,40}}\.){{0,5}}[a-z]{{1,24}}|{IPV4})$"


def canonical_host(text: str) -> str | None:
    """Reads a host as a browser does, or returns None if it is neither a name nor an address."""
    if ":" in text:
        return canonical_address(text)
    name = _to_ascii(unquote(text)).removesuffix(".")
    if _NUMBERS.fullmatch(name):
        # 3405803836 and 0xcb.0.113.60 reach 203.0.113.60, and are an old way round a filter.
        try:
            return socket.inet_ntoa(socket.inet_aton(name))
        except OSError:
            return None
    return name if len(name) <= MAX_NAME and _NAME.fullmatch(name) else None


def canonical_hosts(texts: pl.Series) -> pl.Series:
    return rewrite_unusual(texts, _USUAL, canonical_host)


def _to_ascii(name: str) -> str:
    if name.isascii():
        return name.lower()
    if len(name) > MAX_NAME:
        return ""  # Punycode takes quadratic time
    try:
        labels = idna.uts46_remap(name, std3_rules=False).split(".")
    except idna.IDNAError:
        return ""
    # idna.encode refuses emoji and underscores, which browsers accept.
    return ".".join(label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels)
