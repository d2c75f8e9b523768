"""Which parts of a name or an address weighed most, in words."""

from collections.abc import Sequence
from ipaddress import ip_network

import numpy as np
import polars as pl

from proxywatch.models.network.inputs import (
    GRAM_SIZES,
    SHAPE_POSITION,
    SUFFIX_POSITION,
    SUFFIX_SLOTS,
    V4_LENGTHS,
    V6_LENGTHS,
    Floats,
    Integers,
    spelling,
)
from proxywatch.models.network.scorer import NOTHING, Reader, Readers

_MOST_PARTS = 3

# In logits. Below the first it would mislead to say that a destination resembles anything.
LEAST_RESEMBLANCE = 0.5
_LEAST_PART = 0.3

# A part ends where the bond between two letters falls below this share of its strongest, or dips below the second.
_WEAK_BOND = 0.15
_DIP = 0.6


def describe(readers: Readers, destinations: pl.DataFrame) -> list[str]:
    kinds, _, best = readers.weigh(destinations)
    found = describe_as(readers, destinations, [readers.categories[index] for index in best])
    return [
        words or ("the network cannot judge it" if kind == NOTHING else "little resemblance to unwanted sites")
        for words, kind in zip(found, kinds, strict=True)
    ]


def describe_as(readers: Readers, destinations: pl.DataFrame, categories: Sequence[str | None]) -> list[str | None]:
    """Gives None for a destination that doesn't resemble its category."""
    found = (
        _clauses(readers.names, destinations["host"].to_list(), categories, "name resembles"),
        _clauses(readers.addresses, destinations["ip"].to_list(), categories, "address resembles those of"),
    )
    return ["; ".join(clauses[row] for clauses in found if row in clauses) or None for row in range(len(categories))]


def _clauses(reader: Reader | None, texts: list[str], categories: Sequence[str | None], opening: str) -> dict[int, str]:
    """Has a clause for each row in which this reader sees the row's category."""
    if reader is None:
        return {}
    rows = np.array([row for row in reader.can_read(texts) if categories[row] in reader.categories], int)
    outputs = np.array([reader.categories.index(str(categories[row])) for row in rows], int)
    resembling = reader.logits([texts[row] for row in rows])[np.arange(len(rows)), outputs] >= LEAST_RESEMBLANCE
    if not resembling.any():
        return {}
    find = _name_parts if reader.encoding in ("site", "host") else _address_parts
    parts = find(reader, [texts[row] for row in rows[resembling]], outputs[resembling])
    return {
        row: f"{opening} {categories[row]} sites" + (f" ({part})" if part else "")
        for row, part in zip(rows[resembling].tolist(), parts, strict=True)
    }


def _address_parts(reader: Reader, addresses: Sequence[str], outputs: Integers) -> list[str]:
    if reader.encoding == "dotless":
        return [f"read as the number {address.replace('.', '')}" for address in addresses]
    heaviest = reader.network.contributions(reader.encode(addresses), outputs).argmax(axis=0)
    return [
        str(ip_network((address, (V6_LENGTHS if ":" in address else V4_LENGTHS)[slot]), strict=False))
        for address, slot in zip(addresses, heaviest, strict=True)
    ]


def _name_parts(reader: Reader, hosts: Sequence[str], outputs: Integers) -> list[str]:
    inputs = reader.encode(hosts)
    added = reader.network.contributions(inputs, outputs)
    ends = np.cumsum(inputs.lengths)
    suffixes = added[:SUFFIX_SLOTS, ends + SUFFIX_POSITION].sum(axis=0)
    shapes = (added[:, ends + SUFFIX_POSITION] + added[:, ends + SHAPE_POSITION]).sum(axis=0) - suffixes
    added[:, ends + SUFFIX_POSITION] = added[:, ends + SHAPE_POSITION] = 0
    bonds = _bonds(added).tolist()

    named = []
    for host, start, end, suffix_weight, shape_weight in zip(hosts, inputs.starts, ends, suffixes, shapes, strict=True):
        text, site = spelling(host, reader.encoding == "host")
        suffix = site[len(site.partition(".")[0]) :]
        stem = text.removesuffix(suffix)
        # A row's first position is the mark before its name.
        parts = _runs(stem, bonds[start + 1 : start + len(stem)])
        parts.append((suffix_weight + sum(bonds[start + 1 + len(stem) : end]), suffix))
        parts.append((shape_weight, "its digits" if any(map(str.isdigit, stem)) else "its shape"))
        heavy = [part for weight, part in sorted(parts, reverse=True) if len(part) > 2 and weight >= _LEAST_PART]
        named.append(", ".join(list(dict.fromkeys(heavy))[:_MOST_PARTS]))
    return named


def _bonds(added: Floats) -> Floats:
    """Shares the weight of each n-gram among the gaps between its letters. Gaps inside a telling word get the most."""
    bonds = np.zeros(added.shape[1])
    for size, grams in zip(GRAM_SIZES, added, strict=True):
        bonds += np.convolve(grams, np.ones(size - 1))[: len(grams)] / (size - 1)
    return bonds


def _runs(stem: str, bonds: list[float]) -> list[tuple[float, str]]:
    """Grows a run of letters each way from the strongest bond left. Bond i joins letters i and i + 1."""

    def reach(at: int, step: int, peak: float) -> int:
        while 0 <= (ahead := at + step) < len(bonds) and bonds[ahead] >= _WEAK_BOND * peak:
            if 0 <= ahead + step < len(bonds) and bonds[ahead] < min(_DIP * peak, bonds[ahead + step]):
                break
            at = ahead
        return at

    runs: list[tuple[float, str]] = []
    while len(runs) < _MOST_PARTS and (peak := max(bonds, default=0)) > 0:
        first, last = (reach(bonds.index(peak), step, peak) for step in (-1, 1))
        runs.append((sum(bonds[first : last + 1]), stem[first : last + 2].strip(".-")))
        for spent in range(max(first - 1, 0), min(last + 2, len(bonds))):
            bonds[spent] = 0
    return runs
