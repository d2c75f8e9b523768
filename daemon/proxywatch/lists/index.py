"""Look-ups in millions of list entries. Entries are held as sorted hashes, which are never stored."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import fingerprints
from proxywatch.lists.rules import BLOCK, NO_BLOCK, blocking
from proxywatch.names.addresses import ADDRESS, Ranges, is_address
from proxywatch.names.coverage import with_parents
from proxywatch.names.sites import brand, site_of

_MAX_CANDIDATES = 50
_DEPTH_BITS = np.uint64(3)


class Packed(NamedTuple):
    """A block of a list's entries, in little memory."""

    text: str  # the names and addresses; one run of text takes half the memory of a column
    hashes: NDArray[np.uint64]
    rules: NDArray[np.uint8]
    ranges: list[tuple[str, int]]
    has_addresses: bool

    @classmethod
    def of(cls, targets: pl.Series, rules: pl.Series | None = None) -> Self:
        """Takes canonical names, addresses and ranges. Without `rules`, each blocks all that is under it."""
        codes = np.full(len(targets), BLOCK, np.uint8) if rules is None else rules.to_numpy()
        is_range = targets.str.contains("/", literal=True)
        ranges = list(zip(targets.filter(is_range), codes[is_range.to_numpy()].tolist(), strict=True))
        has_addresses = bool(ranges) or targets.str.contains(ADDRESS).any()
        targets = targets.filter(~is_range)
        return cls(targets.str.join("\n").item(), _hashes(targets), codes[~is_range.to_numpy()], ranges, has_addresses)


class ListIndex:
    def __init__(self, lists: Iterable[tuple[str, Iterable[Packed]]]) -> None:
        """Takes lists, each with its category. An entry's code is the number of its list, and then its rule."""
        self._categories: list[str] = []
        hashes, codes = [np.empty(0, np.uint64)], [np.empty(0, np.uint32)]
        self._range_codes: dict[str, list[int]] = {}
        self._texts: list[str] = []
        self.has_addresses = self._has_exceptions = False
        for number, (category, blocks) in enumerate(lists):
            self._categories.append(category)
            for block in blocks:
                for text, rule in block.ranges:
                    self._range_codes.setdefault(text, []).append(number << 8 | rule)
                self.has_addresses |= block.has_addresses
                self._has_exceptions |= bool((block.rules & NO_BLOCK).any())
                hashes.append(block.hashes)
                codes.append(block.rules | np.uint32(number << 8))
                self._texts.append(block.text)
        self._ranges = Ranges(self._range_codes)
        self._hashes = np.concatenate(hashes)
        del hashes
        self._codes = np.concatenate(codes)[np.argsort(self._hashes)]
        self._hashes.sort()

    def covering(self, suffixes: "Suffixes") -> Iterator[tuple[int, str, str]]:
        """Gives a name's position, an entry that covers it and a category of that entry, in the order of the lists."""
        found: dict[tuple[int, int], list[tuple[str, int]]] = {}
        for position, entry, codes in self._at_or_above(suffixes):
            for code in set(codes):
                found.setdefault((position, code >> 8), []).append((entry, code & 0xFF))
        for (position, number), rules in sorted(found.items()):
            for entry, _ in blocking(suffixes.names[position], rules):
                yield position, entry, self._categories[number]

    def _at_or_above(self, suffixes: "Suffixes") -> Iterator[tuple[int, str, list[int]]]:
        if self._ranges:
            for position, name in enumerate(suffixes.names):
                for text in self._ranges.all_covering(name) if is_address(name) else ():
                    yield position, text, self._range_codes[text]
        if len(self._hashes):
            firsts = np.searchsorted(self._hashes, suffixes.hashes)
            for hit in np.flatnonzero(self._hashes.take(firsts, mode="clip") == suffixes.hashes):
                codes = self._codes[firsts[hit] : self._hashes.searchsorted(suffixes.hashes[hit], "right")]
                yield int(suffixes.owners[hit]), suffixes.texts[hit], codes.tolist()

    def has_under(self, sites: pl.Series) -> NDArray[np.bool_]:
        """Tells for each site whether an entry is a subdomain of it."""
        hashes = _hashes(sites)
        return np.searchsorted(self._parents, hashes, "right") > np.searchsorted(self._parents, hashes, "left")

    def mirrored(self, sites: pl.Series) -> list[str | None]:
        """Returns for each site another, listed, site that has its brand."""
        keys, places = self._brands
        brands = _brand(sites)
        hashes = _hashes(brands) >> _DEPTH_BITS << _DEPTH_BITS
        starts = np.searchsorted(keys, hashes)
        ends = np.searchsorted(keys, hashes | np.uint64(7), "right").clip(max=starts + _MAX_CANDIDATES)
        found: list[str | None] = [None] * len(sites)
        for position in np.flatnonzero((ends > starts) & brands.is_not_null().to_numpy()):
            site = sites[int(position)]
            names = sorted(self._name_at(int(place)) for place in places[starts[position] : ends[position]])
            if self._has_exceptions:
                names = [names[listed] for listed, *_ in self.covering(Suffixes(names))]
            # A listed `mail.example.com` is no reason to suspect `mail.org`.
            found[position] = next((name for name in names if site != site_of(name) == name.removeprefix("www.")), None)
        return found

    def _blocks(self) -> Iterator[pl.Series]:
        return (pl.Series([text]).str.split("\n").explode(empty_as_null=False) for text in self._texts)

    def _name_at(self, place: int) -> str:
        text, start = self._texts[place >> 32], place & 0xFFFF_FFFF
        end = text.find("\n", start)
        return text[start:end] if end >= 0 else text[start:]

    @cached_property
    def _parents(self) -> NDArray[np.uint64]:
        hashes = [np.empty(0, np.uint64)]
        for names in self._blocks():
            while len(names := names.str.splitn(".", 2).struct[1].drop_nulls().unique()):
                hashes.append(_hashes(names))
        return np.sort(np.concatenate(hashes))

    @cached_property
    def _brands(self) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """Each name's brand and where its text is. Names with few labels sort first: they are likeliest to be sites."""
        keys, places = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
        for block, names in enumerate(self._blocks()):
            lengths = names.str.len_bytes().to_numpy().astype(np.uint64) + np.uint64(1)
            names = names.str.strip_prefix("www.")
            brands = _brand(names)
            depths = names.str.count_matches(".", literal=True).clip(0, 7).to_numpy().astype(np.uint64)
            usable = brands.is_not_null().to_numpy()
            keys.append((_hashes(brands) >> _DEPTH_BITS << _DEPTH_BITS | depths)[usable])
            places.append((np.cumsum(lengths) - lengths + np.uint64(block << 32))[usable])
        all_keys = np.concatenate(keys)
        del keys
        order = np.argsort(all_keys, kind="stable")
        all_keys.sort()
        return all_keys, np.concatenate(places)[order]


class Suffixes:
    """Each name followed by the domains above it: all the entries that could cover it."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        each = list(map(with_parents, names))
        self.texts = list(chain.from_iterable(each))
        self.owners = np.arange(len(names)).repeat(list(map(len, each)))
        self.hashes = _hashes(pl.Series(self.texts, dtype=pl.String))


def _hashes(texts: pl.Series) -> NDArray[np.uint64]:
    return fingerprints(texts.to_frame())


def _brand(sites: pl.Series) -> pl.Series:
    return sites.to_frame().select_seq(brand(pl.first())).to_series()
