"""Which parts of a name or an address weighed most, in words."""

from collections.abc import Sequence
from ipaddress import ip_network

import numpy as np
import polars as pl

from proxywatch.detect.bpn.inputs import Floats, Inputs
from proxywatch.detect.bpn.names import GRAM_SIZES, SHAPE_POSITION, SUFFIX_POSITION, spelling
from proxywatch.detect.bpn.prefixes import V4_LENGTHS, V6_LENGTHS
from proxywatch.detect.bpn.reader import Reader
from proxywatch.detect.bpn.scorer import NOTHING, Readers

_MOST_PARTS = 3
_PART_SIZES = range(3, 11)

# In logits: what a letter must add to belong to a part, and what a part must add to be worth naming.
_LETTER_COST = 0.12
_LEAST_WEIGHT = 0.3

# Below this log likelihood ratio it would mislead to say that a destination resembles anything.
_LEAST_RESEMBLANCE = 0.5


def describe(readers: Readers, destinations: pl.DataFrame) -> list[str]:
    kinds, _, best = readers.weigh(destinations)
    categories = [readers.categories[index] for index in best]
    clauses: list[list[str]] = [[] for _ in categories]
    for reader, column, put in ((readers.names, "host", _name_clauses), (readers.addresses, "ip", _address_clauses)):
        if reader is None:
            continue
        texts = destinations[column].to_list()
        if rows := [row for row in reader.can_read(texts) if categories[row] in reader.categories]:
            outputs = np.array([reader.categories.index(categories[row]) for row in rows])
            inputs = reader.encode(chosen := [texts[row] for row in rows])
            logits = reader.network.forward(inputs).logits[np.arange(len(rows)), outputs]
            parts = put(reader, chosen, inputs, reader.network.contributions(inputs, outputs))
            for row, logit, part in zip(rows, logits, parts, strict=True):
                if logit >= _LEAST_RESEMBLANCE:
                    subject = "name resembles" if column == "host" else "address resembles those of"
                    clauses[row].append(f"{subject} {categories[row]} sites" + (f" ({part})" if part else ""))
    return [
        "; ".join(said)
        or ("the network cannot judge it" if kind == NOTHING else "little resemblance to unwanted sites")
        for said, kind in zip(clauses, kinds, strict=True)
    ]


def _name_clauses(reader: Reader, hosts: Sequence[str], inputs: Inputs, added: Floats) -> list[str]:
    ends = np.cumsum(inputs.lengths)
    suffixes, shapes = (added[:, ends + position].sum(axis=0) for position in (SUFFIX_POSITION, SHAPE_POSITION))
    clauses = []
    for host, start, end, suffix_weight, shape_weight in zip(hosts, inputs.starts, ends, suffixes, shapes, strict=True):
        text, site = spelling(host, reader.encoding == "host")
        suffix = site[len(site.partition(".")[0]) :]
        stem = text.removesuffix(suffix)
        grams = added[:, start : end + SUFFIX_POSITION]
        parts = _heaviest_runs(stem, grams)
        parts.append((suffix_weight + grams[:, len(stem) + 1 :].sum(), suffix))
        parts.append((shape_weight, "its digits" if any(map(str.isdigit, stem)) else "its shape"))
        named = [part for weight, part in sorted(parts, reverse=True) if part and weight >= _LEAST_WEIGHT]
        clauses.append(", ".join(list(dict.fromkeys(named))[:_MOST_PARTS]))
    return clauses


def _heaviest_runs(stem: str, grams: Floats) -> list[tuple[float, str]]:
    """Picks runs of letters that do not overlap. A run weighs as much as the n-grams that lie wholly within it."""
    # Position 0 is the mark before the name, and the one after the stem is its dot: a run may take them in.
    marked = f"^{stem}."
    totals = np.pad(np.cumsum(grams, axis=1), ((0, 0), (1, len(marked))), "constant")
    first, size = np.arange(len(marked))[:, None], np.array(_PART_SIZES)
    beyond = first + np.maximum(size - np.array(GRAM_SIZES)[:, None, None] + 1, 0)
    slots = np.arange(len(GRAM_SIZES))[:, None, None]
    weights = (totals[slots, np.minimum(beyond, grams.shape[1])] - totals[slots, first]).sum(axis=0)
    gains = np.where(first + size <= len(marked), weights - _LETTER_COST * size, 0)
    runs = []
    for _ in range(_MOST_PARTS):
        start, column = divmod(int(gains.argmax()), len(size))
        if gains[start, column] <= 0:
            break
        end = start + size[column]
        runs.append((float(weights[start, column]), marked[start:end].strip("^.-")))
        gains[(first < end) & (first + size > start)] = 0
    return [(weight, run) for weight, run in runs if len(run) > 1]


def _address_clauses(reader: Reader, addresses: Sequence[str], _: Inputs, added: Floats) -> list[str]:
    if reader.encoding == "dotless":
        return [f"read as the number {address.replace('.', '')}" for address in addresses]
    return [
        str(ip_network((address, (V6_LENGTHS if ":" in address else V4_LENGTHS)[slot]), strict=False))
        for address, slot in zip(addresses, added.argmax(axis=0), strict=True)
    ]
