"""Names and addresses as sparse inputs to a network.

A name gives its hashed character n-grams, its suffix and its shape. An address gives the networks that it lies in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from socket import AF_INET, AF_INET6, inet_pton

import numpy as np
from numpy.typing import NDArray

from proxywatch.names.sites import site_of

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]

# The input that fills a slot with nothing to say. Its weights stay zero.
UNUSED = 0

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Inputs:
    """A row owns a run of positions, and each position switches on one input in each of its slots."""

    active: Integers  # slots by positions
    lengths: Integers  # positions in each row, at least one
    strength: Floats  # the value of all a row's active inputs

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Integers:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    def take(self, rows: Integers) -> "Inputs":
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        positions = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return Inputs(self.active.take(positions, axis=1), lengths, self.strength[rows])


def hashed(keys: NDArray[np.uint64], bits: int) -> NDArray[np.int32]:
    """Spreads keys over 2**bits inputs, each row of keys in its own way. Changing this makes a new model format."""
    mixed = keys + np.arange(1, len(keys) + 1, dtype=np.uint64)[:, None] * np.uint64(_GOLDEN_RATIO)
    mixed *= np.uint64(_GOLDEN_RATIO)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(_GOLDEN_RATIO)
    mixed >>= np.uint64(64 - bits)
    return mixed.astype(np.int32)


NAME_BITS = 18
GRAM_SIZES = (2, 3, 4, 5, 6)

# No n-gram starts at the last two positions of a row, so their slots hold what describes the name as a whole.
SUFFIX_POSITION, SHAPE_POSITION = -2, -1
SUFFIX_SLOTS = 2  # of the suffix alone; the others at its position pair it with the shape

_LONGEST = 64
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def spelling(host: str, subdomains: bool) -> tuple[str, str]:
    """Returns the text that the network reads for a host, and the site with which it ends."""
    host = host.removeprefix("www.")
    site = site_of(host)
    return (host if subdomains else site)[-_LONGEST:], site[-_LONGEST:]


def encode_names(hosts: Sequence[str], subdomains: bool) -> Inputs:
    spellings = [spelling(host, subdomains) for host in hosts]
    lengths = np.array([len(text) + 3 for text, _ in spellings], np.int64)
    site_lengths = np.array([len(site) for _, site in spellings], np.int64)
    joined = "".join([f"^{text}$." for text, _ in spellings]).encode("ascii", "replace") + bytes(8)
    size = len(joined) - 8
    letters = np.frombuffer(joined, np.uint8, size)
    # The eight bytes from each position on, as one number: an n-gram is its first n bytes.
    ahead = np.ndarray((size,), "<u8", joined, strides=(1,)).copy()

    ends = np.cumsum(lengths)
    sizes = np.array(GRAM_SIZES)[:, None]
    active = hashed(ahead & _FIRST_BYTES[sizes], NAME_BITS)
    active[np.repeat(ends - 1, lengths) - np.arange(size) < sizes] = UNUSED
    whole = hashed(_describe(letters, ahead, ends - lengths + 1, ends - 2 - site_lengths, ends - 2), NAME_BITS)
    active[:, ends + SUFFIX_POSITION], active[:, ends + SHAPE_POSITION] = np.split(whole, 2)
    return Inputs(active, lengths, (1 / np.sqrt(len(GRAM_SIZES) * lengths)).astype(np.float32))


def _describe(
    letters: NDArray[np.uint8], ahead: NDArray[np.uint64], start: Integers, site_start: Integers, end: Integers
) -> NDArray[np.uint64]:
    """Returns five keys for each name's suffix, then five for its shape."""
    dots = np.flatnonzero(letters == ord("."))
    first_dot = np.searchsorted(dots, site_start)
    label_end = np.minimum(dots[first_dot], end)
    last_dot = np.where(label_end < end, dots[np.searchsorted(dots, end) - 1], end)
    depth = np.minimum(first_dot - np.searchsorted(dots, start), 4)

    def text_from(first: Integers) -> Integers:
        return np.asarray(ahead[first] & _FIRST_BYTES[np.clip(end - first, 0, 7)], np.int64)

    def count(found: NDArray[np.bool_], most: int) -> Integers:
        places = np.flatnonzero(found)
        return np.asarray(places.searchsorted(label_end) - places.searchsorted(site_start)).clip(max=most)

    is_digit = (letters >= ord("0")) & (letters <= ord("9"))
    suffix, length = text_from(label_end), np.minimum(label_end - site_start, 30)
    digits, hyphens = count(is_digit, 8), count(letters == ord("-"), 3)
    edges = is_digit[site_start] * 2 + is_digit[label_end - 1]
    keys = (
        suffix,
        text_from(last_dot),
        suffix << 4 | np.minimum(digits, 3) << 2 | hyphens,
        suffix << 4 | length // 4,
        suffix << 4 | depth,
        length,
        digits << 2 | edges,
        hyphens << 4 | length // 4,
        (length << 4 | digits) << 2 | edges,
        depth << 8 | (site_start - start) // 4,
    )
    return np.stack(keys).astype(np.uint64)


PREFIX_BITS = 18
V4_LENGTHS = (8, 12, 16, 20, 22, 24, 32)
V6_LENGTHS = (16, 24, 32, 40, 48, 56, 64)


def encode_prefixes(addresses: Sequence[str]) -> Inputs:
    is_v6 = np.array([":" in address for address in addresses], bool)
    heads = b"".join(
        [inet_pton(AF_INET6, text)[:8] if ":" in text else inet_pton(AF_INET, text) + bytes(4) for text in addresses]
    )
    lengths = np.where(is_v6, np.array(V6_LENGTHS)[:, None], np.array(V4_LENGTHS)[:, None])
    prefixes = np.frombuffer(heads, ">u8") >> (64 - lengths).astype(np.uint64)
    # Inverting the bits keeps an IPv6 prefix apart from the IPv4 prefix with the same number.
    active = hashed(np.where(is_v6, ~prefixes, prefixes), PREFIX_BITS)
    return Inputs(active, np.ones(len(is_v6), np.int64), np.full(len(is_v6), len(V4_LENGTHS) ** -0.5, np.float32))
