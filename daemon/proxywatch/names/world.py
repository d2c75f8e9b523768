"""What is known of a site in the wider world, whatever the logs here say.

`world.npy` holds that as hashes of names, built from public lists: see ../models/starter/README.md.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.names.sites import is_public_suffix, site_or_address

WORLD_FILE = Path(__file__).with_name("world.npy")
# An entry is 48 bits of a name's hash, then 16 of what is known of it.
_FACT_BITS = np.uint64(16)
_BASE = 0xD6E8FEB86659FD93  # odd, so that it has an inverse
ADVERT, PUBLIC_INTEREST, SHARED_HOSTING, ESTABLISHED = 1, 2, 4, 8
PROVIDERS_OWN = 32  # one provider owns every host under it, though it is a public suffix
WORD = 16  # an ordinary word, too common in names to be a brand
_INHERITED = ADVERT | PUBLIC_INTEREST | PROVIDERS_OWN

# What a host is for. The last two are by help.py: one is on its list, and the other only sounds as if it should be.
OTHER, SEARCH, REDIRECT, HELP, MAY_HELP = 0, 1, 2, 3, 4
HELP_ROLES = HELP, MAY_HELP
# These two patterns were written by a language model.
_SEARCH_HOST = (
    r"^(?:(?:www|m|html|lite|encrypted|[a-z]{2})\.)?(?:(?:google|yandex)(?:\.com?)?\.[a-z]{2,3}|ya\.ru|ecosia\.org"
    r"|(?:bing|duckduckgo|baidu|qwant|startpage|ask|sogou|kagi)\.com"
    r"|(?:r\.)?search\.(?:yahoo(?:\.com?)?\.[a-z]{2,3}|(?:naver|brave|aol)\.com|seznam\.cz|daum\.net))$"
)
_REDIRECT_HOST = (
    r"^(?:t\.co|t\.ly|bit\.ly|bitly\.com|goo\.gl|ow\.ly|is\.gd|rb\.gy|buff\.ly|cutt\.ly|dlvr\.it|lnkd\.in|tiny\.cc"
    r"|tinyurl\.com|rebrand\.ly|shorturl\.at|href\.li|lm?\.(?:facebook|instagram|messenger)\.com|out\.reddit\.com"
    r"|away\.vk\.com|urldefense\.(?:proofpoint\.)?com|.*\.safelinks\.protection\.outlook\.com)$"
)


def host_role(host: pl.Expr) -> pl.Expr:
    role = pl.when(host.str.contains(_SEARCH_HOST)).then(SEARCH).when(host.str.contains(_REDIRECT_HOST)).then(REDIRECT)
    return role.otherwise(OTHER).cast(pl.Int8)


REPUTATION = pl.Schema(
    {
        "established": pl.Boolean,  # people all over the world have used it for years
        "public_interest": pl.Boolean,  # government, education, health or help
        "advert": pl.Boolean,  # or a tracker
        "shared": pl.Boolean,  # a public suffix or a hosting service, which many owners share
    }
)


def reputations(sites: Sequence[str]) -> pl.DataFrame:
    facts = facts_of(sites)
    shared = (facts & (SHARED_HOSTING | PROVIDERS_OWN) > 0) | np.array([is_public_suffix(site) for site in sites], bool)
    columns = facts & ESTABLISHED > 0, facts & PUBLIC_INTEREST > 0, facts & ADVERT > 0, shared
    return pl.DataFrame(columns, REPUTATION, orient="col")


def owners_of(names: Sequence[str]) -> list[str]:
    """Gives each name's site. On shared hosting that is the tenant, as the Public Suffix List has it for some."""
    sites = [site_or_address(name) for name in names]
    for place in np.flatnonzero(facts_of(sites) & SHARED_HOSTING).tolist():
        tenant = names[place].removeprefix("www.").removesuffix(sites[place]).removesuffix(".").rpartition(".")[2]
        sites[place] = f"{tenant}.{sites[place]}".lstrip(".")
    return sites


def pack_world(facts: Mapping[str, int]) -> NDArray[np.uint64]:
    keys, firsts = _keys(list(facts))
    return np.sort(keys[firsts] | np.array(list(facts.values()), np.uint64))


def facts_of(names: Sequence[str]) -> NDArray[np.uint16]:
    """Gives what is known of each name. Some facts hold for all that is under a name too."""
    if not names:
        return np.empty(0, np.uint16)
    world, (keys, firsts) = _world(), _keys(names)
    found, order = np.empty_like(keys), np.argsort(keys)  # a search in order stays in the processor's cache
    found[order] = world.take(world.searchsorted(keys[order]), mode="clip")
    facts = np.where(found >> _FACT_BITS == keys >> _FACT_BITS, found, 0).astype(np.uint16)
    return np.asarray(facts[firsts] | np.bitwise_or.reduceat(facts, firsts) & _INHERITED)


def _keys(names: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Hashes each name and then each domain above it. Also gives where each name's own hash is.

    A polynomial of the bytes has every suffix as a difference of two running sums, so no name is visited in Python.
    """
    text = np.frombuffer("\n".join([*names, ""]).encode(), np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    starts = np.flatnonzero(np.append(True, (text[:-1] == ord("\n")) | (text[:-1] == ord("."))))
    owners = ends.searchsorted(starts)
    powers, inverses = (np.cumprod(np.full(len(text), base, np.uint64)) for base in (_BASE, pow(_BASE, -1, 1 << 64)))
    terms = text * powers
    sums = np.cumsum(terms)
    keys = (sums[ends[owners]] - sums[starts] + terms[starts]) * inverses[starts]
    keys = (keys ^ keys >> np.uint64(32)) * np.uint64(_BASE)
    return keys >> _FACT_BITS << _FACT_BITS, owners.searchsorted(np.arange(len(names)))


@cache
def _world() -> NDArray[np.uint64]:
    world: NDArray[np.uint64] = np.load(WORLD_FILE, allow_pickle=False)
    return world
