"""What is known of a site in the wider world, whatever the logs here say.

`world.npy` holds that as hashes of names, built from public lists: see ../models/starter/README.md.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.names.coverage import with_parents
from proxywatch.names.sites import is_public_suffix, site_or_address

WORLD_FILE = Path(__file__).with_name("world.npy")
# An entry is 48 bits of a name's hash, then 16 of what is known of it.
_FACT_BITS = np.uint64(16)
ADVERT, PUBLIC_INTEREST, SHARED_HOSTING, ESTABLISHED = 1, 2, 4, 8
WORD = 16  # of letters alone: so many names hold it that two which share it need have nothing in common

# What a host is for. HELP is by the list in help.py.
OTHER, SEARCH, REDIRECT, HELP = 0, 1, 2, 3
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
    shared = (facts & SHARED_HOSTING > 0) | np.array([is_public_suffix(site) for site in sites], bool)
    columns = facts & ESTABLISHED > 0, is_under(sites, PUBLIC_INTEREST), is_under(sites, ADVERT), shared
    return pl.DataFrame(columns, REPUTATION, orient="col")


def owners_of(names: Sequence[str]) -> list[str]:
    """Gives each name's site. On shared hosting that is the tenant, as the Public Suffix List has it for some."""
    sites = [site_or_address(name) for name in names]
    for place in np.flatnonzero(facts_of(sites) & SHARED_HOSTING).tolist():
        tenant = names[place].removeprefix("www.").removesuffix(sites[place]).removesuffix(".").rpartition(".")[2]
        sites[place] = f"{tenant}.{sites[place]}".lstrip(".")
    return sites


def pack_world(facts: Mapping[str, int]) -> NDArray[np.uint64]:
    return np.sort(_keys(list(facts)) | np.array(list(facts.values()), np.uint64))


def facts_of(names: Sequence[str]) -> NDArray[np.uint16]:
    """Gives what is known of exactly these names."""
    world, keys = _world(), _keys(names)
    found = world[world.searchsorted(keys).clip(max=len(world) - 1)]
    return np.where(found >> _FACT_BITS == keys >> _FACT_BITS, found, 0).astype(np.uint16)


def is_under(names: Sequence[str], fact: int) -> NDArray[np.bool_]:
    """Tells for each name whether the fact is known of it, or of a domain above it."""
    parents = [with_parents(name) for name in names]
    owners = np.repeat(np.arange(len(names)), [len(each) for each in parents])
    return np.bincount(owners, facts_of(list(chain(*parents))) & fact, len(names)) > 0


def _keys(names: Sequence[str]) -> NDArray[np.uint64]:
    digests = b"".join([blake2b(name.encode(), digest_size=8).digest() for name in names])
    keys: NDArray[np.uint64] = np.frombuffer(digests, "<u8") << _FACT_BITS
    return keys


@cache
def _world() -> NDArray[np.uint64]:
    world: NDArray[np.uint64] = np.load(WORLD_FILE, allow_pickle=False)
    return world
