"""What a list says of a name, as the bits of one byte, and which of a list's rules prevails."""

from collections.abc import Sequence

from proxywatch.names.sites import site_or_address

BLOCK = 0  # the name and all that is under it
ALONE = 1  # not its subdomains
OWN_SITE = 2  # not the tenants of a public suffix, such as github.io
EXCEPTION = 4  # the list leaves it open, whatever other lists say
BADFILTER = 8  # cancels the same rule without this bit
# In AdBlock's syntax an exception beats even a narrower block, and `$important` beats that.
STRONG = 16
IMPORTANT = 32

NO_BLOCK = EXCEPTION | BADFILTER


def narrowness(entry: str) -> int:
    prefix = entry.partition("/")[2]
    return int(prefix) if prefix else 128 + entry.count(".")


def blocking(name: str, found: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """Takes one list's entries at or above a name, each with its rule. Returns those by which it lists the name."""
    live = [
        (entry, rule)
        for entry, rule in found
        if (entry, rule | BADFILTER) not in found and (entry == name or _reaches_down(entry, rule, name))
    ]
    exceptions = [_precedence(entry, rule) for entry, rule in live if rule & EXCEPTION]
    return [one for one in live if all(_precedence(*one) > exception for exception in exceptions)]


def _reaches_down(entry: str, rule: int, name: str) -> bool:
    if "/" in entry:
        return True
    return not rule & ALONE and (not rule & OWN_SITE or site_or_address(entry) == site_or_address(name))


def _precedence(entry: str, rule: int) -> tuple[int, int, int]:
    return rule & (IMPORTANT | STRONG), narrowness(entry), rule & ALONE
