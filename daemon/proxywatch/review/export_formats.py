"""The formats of an export."""

import re
from collections.abc import Callable
from ipaddress import ip_address
from typing import NamedTuple

from proxywatch.review.templates import render

# A name in a zone ends in the zone's own name, for which this leaves 60 characters.
_LONGEST_IN_ZONE = 190


class Blocks(NamedTuple):
    domains: list[str]  # each with all that is under it
    hosts: list[str]  # each alone, as something under it is allowlisted
    addresses: list[str]
    notes: dict[str, str]  # by target: a sentence on why it is not blocked whole


class ExportFormat(NamedTuple):
    """Each of the last three gives the values for one name, or none if the format can't say it."""

    template: str
    domain: Callable[[str], list[str]]
    host: Callable[[str], list[str]]
    address: Callable[[str], list[str]]


def _itself(name: str) -> list[str]:
    return [name]


def _nothing(_: str) -> list[str]:
    return []


def _with_wildcard(name: str) -> list[str]:
    return [name, f"*.{name}"]


def _in_zone(values: Callable[[str], list[str]]) -> Callable[[str], list[str]]:
    # A last label such as rpz-client-ip would make the name a rule of another kind.
    return lambda name: [] if len(name) > _LONGEST_IN_ZONE or re.search(r"\.rpz-[^.]*$", name) else values(name)


def _rpz_address(text: str) -> list[str]:
    address = ip_address(text)
    parts = filter(None, re.split(r"[.:]", str(address).replace("::", ":zz:")))
    return [".".join([str(address.max_prefixlen), *reversed(list(parts)), "rpz-ip"])]


FORMATS = {
    "squid": ExportFormat("squid.txt", lambda name: [f".{name}"], _itself, _nothing),
    "squid-dst": ExportFormat("squid-dst.txt", _nothing, _nothing, _itself),
    "tmg": ExportFormat("tmg.xml", _with_wildcard, _itself, _nothing),
    "rpz": ExportFormat("rpz.zone", _in_zone(_with_wildcard), _in_zone(_itself), _rpz_address),
    "plain": ExportFormat("plain.txt", _itself, _nothing, _itself),
}


class Exported(NamedTuple):
    text: str
    entries: int
    left_out: list[str]  # what the format can't say


def write_out(blocks: Blocks, format_name: str, serial: int) -> Exported:
    format = FORMATS[format_name]
    kinds = (blocks.domains, format.domain), (blocks.hosts, format.host), (blocks.addresses, format.address)
    spelt = {name: spell(name) for names, spell in kinds for name in names}
    left_out = [name for name, values in spelt.items() if not values]
    text = render(format.template, values=[value for values in spelt.values() for value in values], serial=serial)
    return Exported(text, len(spelt) - len(left_out), left_out)
