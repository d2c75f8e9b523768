"""Which site a host belongs to, by the Public Suffix List with its private section."""

from functools import cache
from pathlib import Path

import polars as pl
from publicsuffixlist import PSLFILE, PublicSuffixList, encode_idn

from proxywatch.names.addresses import is_address

# What a person may type before a site's name.
FRONT_DOOR = r"(?:w{2,3}\d*|m|mobile)\."


@cache
def _rules() -> list[str]:
    # Hosts are ASCII by now. The library would encode every rule, and not just these few, which takes most of its time.
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    return [line if line.isascii() else encode_idn(line) for line in lines if line and not line.startswith("//")]


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(_rules(), accept_encoded_idn=False)


@cache
def _endings() -> frozenset[tuple[str, ...]]:
    """The last two labels of each rule."""
    return frozenset(tuple(rule.split(".")[-2:]) for rule in _rules())


def site_of(host: str) -> str:
    """Returns the registrable domain. A host that has none, such as `wpad` or `github.io`, is its own site."""
    if len(labels := host.rsplit(".", 2)) < 3:
        return host
    _, second, top = labels
    # The library takes ten times as long to find that no rule applies.
    if (second, top) in _endings() or ("*", top) in _endings():
        return _suffixes().privatesuffix(host) or host
    return f"{second}.{top}"


def site_or_address(name: str) -> str:
    return name if is_address(name) else site_of(name)


def are_tenants(names: pl.Series) -> pl.Series:
    """Tells which lie under a domain that someone else registered."""
    return pl.Series([site_of(name) != name for name in names.to_list()], dtype=pl.Boolean)


def is_public_suffix(name: str) -> bool:
    return bool(_suffixes().is_public(name))


def is_front_door(host: pl.Expr, site: pl.Expr) -> pl.Expr:
    """Whether this is the host that a person types to reach the site, and not one such as `api.` or `static.`."""
    return host.str.strip_suffix(site).str.contains(f"^(?:{FRONT_DOOR})?$")


def brand(site: pl.Expr) -> pl.Expr:
    """The letters of a site's first label, which its mirrors share. Null if they are too few, or an encoding."""
    letters = site.str.extract(r"^[a-z0-9_-]+\.", 0).str.replace_all(r"[^a-z]+", "")
    return pl.when((letters.str.len_bytes() >= 4) & ~site.str.starts_with("xn--")).then(letters)
