"""IP addresses and ranges as text, with one spelling for each. Nothing here touches the network."""

import ipaddress
import re
import socket
from collections.abc import Iterable, Iterator

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = rf"{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}"
_CANONICAL_IPV4 = re.compile(IPV4)

# `is_address`, as a pattern for whole columns.
ADDRESS = r"^[0-9.]+$|^[0-9a-f]*:"

# Canonical addresses that no server on the internet has: unspecified, private, shared, loopback, link-local and
# multicast. The ranges kept for documentation are not among them, so that examples work.
INTERNAL = (
    r"^(?:(?:0|10|127|169\.254|172\.(?:1[6-9]|2[0-9]|3[01])|192\.168|100\.(?:6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7])"
    r"|22[4-9]|2[3-5][0-9])\.|::|f[c-f][0-9a-f]{2}:)"
)


def is_address(name: str) -> bool:
    """Tells an address from a name, once both are in their canonical spelling."""
    return ":" in name or (name[-1:].isdigit() and name.rpartition(".")[2].isdigit())


def parse_address(text: str) -> Address | None:
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    try:
        address = ipaddress.IPv6Address(text.partition("%")[0]) if ":" in text else ipaddress.IPv4Address(text)
    except ValueError:
        return None
    # A dual-stack socket shows an IPv4 peer as ::ffff:192.0.2.1.
    return getattr(address, "ipv4_mapped", None) or address


def canonical_address(text: str) -> str | None:
    if _CANONICAL_IPV4.fullmatch(text):
        return text
    address = parse_address(text)
    return None if address is None else str(address)


def canonical_range(text: str) -> str | None:
    """Returns CIDR text, or a bare address for a range of one."""
    if "/" not in text:
        return canonical_address(text)
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
    if network.prefixlen == network.max_prefixlen:
        return canonical_address(str(network.network_address))
    return None if "%" in text else str(network)


class Ranges:
    """A set of canonical addresses and ranges."""

    def __init__(self, ranges: Iterable[str]) -> None:
        by_size: dict[tuple[int, int], dict[int, str]] = {}
        for text in ranges:
            network = ipaddress.ip_network(text)
            host_bits = network.max_prefixlen - network.prefixlen
            by_size.setdefault((network.version, host_bits), {})[int(network.network_address) >> host_bits] = text
        self._by_size = sorted(by_size.items())

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def holds(self, text: str) -> bool:
        return any(self.all_covering(text))

    def all_covering(self, text: str) -> Iterator[str]:
        """Gives the ranges that hold this address, the narrowest first."""
        family = 6 if ":" in text else 4
        try:
            number = int.from_bytes(socket.inet_pton(socket.AF_INET6 if family == 6 else socket.AF_INET, text))
        except (OSError, ValueError):
            return
        for (version, host_bits), prefixes in self._by_size:
            if version == family and (found := prefixes.get(number >> host_bits)):
                yield found
