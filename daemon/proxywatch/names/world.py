"""What is known of a site in the wider world, whatever the logs here say.

`world.npy` holds that as hashes of names, built from public lists: see ../models/starter/README.md.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.names.coverage import with_parents
from proxywatch.names.sites import is_public_suffix

# Hosts under these belong to different people, though the Public Suffix List doesn't say so for all of them.
_PLATFORMS = frozenset(
    """
    000webhostapp.com altervista.org amazonaws.com b-cdn.net blogspot.com free.fr jimdo.com jimdofree.com jimdosite.com
    livejournal.com medium.com narod.ru over-blog.com sharepoint.com squarespace.com substack.com tumblr.com ucoz.com
    ucoz.net ucoz.ru webs.com weebly.com windows.net wix.com wordpress.com
    """.split()  # noqa: SIM905
)
# Every host under these serves everyone, which a first day's logs may be too short to show.
_INFRASTRUCTURE = re.compile(
    r"(?:^|\.)(?:akamai|akamaihd|akamaized|apple|azure|cloudflare|facebook|fastly|fbcdn|ggpht|github|githubusercontent"
    r"|google|googleapis|googleusercontent|googlevideo|gstatic|live|microsoft|office|windowsupdate|ytimg)\.(?:com|net)$"
)

SEARCH_ENGINES = (
    "google.*", "bing.com", "duckduckgo.com", "yahoo.*", "yandex.*", "ya.ru", "baidu.com", "naver.com", "seznam.cz",
    "ecosia.org", "qwant.com", "startpage.com", "brave.com", "ask.com",
)  # fmt: skip


def is_shared(site: str) -> bool:
    """Whether the name covers many owners."""
    return site in _PLATFORMS or is_public_suffix(site)


def is_infrastructure(site: str) -> bool:
    return bool(_INFRASTRUCTURE.search(site))


WORLD_FILE = Path(__file__).with_name("world.npy")
# An entry is 48 bits of a name's hash, then 16 of what is known of it.
_FACT_BITS = np.uint64(16)
ADVERT, PUBLIC_INTEREST, SHARED_HOSTING = 1 << 8, 1 << 9, 1 << 10
POPULARITY = 0xFF

# What a host is for. Neither kind carries other sites as parts of its pages, so what follows one was opened.
OTHER, SEARCH, REDIRECT = 0, 1, 2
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
