"""Host names as inputs: hashed character n-grams, the suffix, and the shape of the name."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from proxywatch.detect.bpn.inputs import UNUSED, Inputs, Integers, hashed
from proxywatch.sites import site_of

BITS = 18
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
    active = hashed(ahead & _FIRST_BYTES[sizes], BITS)
    active[np.repeat(ends - 1, lengths) - np.arange(size) < sizes] = UNUSED
    whole = hashed(_describe(letters, ahead, ends - lengths + 1, ends - 2 - site_lengths, ends - 2), BITS)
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
