"""Addresses as inputs: the networks, from wide to narrow, that an address lies in."""

from collections.abc import Sequence
from socket import AF_INET, AF_INET6, inet_pton

import numpy as np

from proxywatch.detect.bpn.inputs import Inputs, hashed

BITS = 18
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
    active = hashed(np.where(is_v6, ~prefixes, prefixes), BITS)
    return Inputs(active, np.ones(len(is_v6), np.int64), np.full(len(is_v6), len(V4_LENGTHS) ** -0.5, np.float32))
