"""Which site a host belongs to, by the Public Suffix List with its private section."""

from functools import cache

from publicsuffixlist import PublicSuffixList


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def site_of(host: str) -> str:
    """Returns the registrable domain. A host that has none, such as `wpad` or `github.io`, is its own site."""
    return _suffixes().privatesuffix(host) or host


def is_public_suffix(name: str) -> bool:
    return bool(_suffixes().is_public(name))
