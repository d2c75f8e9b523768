"""Scores destinations by adding up what the name and the address say for each category."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.base.cache import Cache
from proxywatch.base.frames import declared
from proxywatch.models.calibration import Calibration
from proxywatch.models.network.dotless import encode_dotless
from proxywatch.models.network.inputs import Floats, Inputs, Integers, encode_names, encode_prefixes
from proxywatch.models.network.network import Network

ENCODERS: dict[str, Callable[[Sequence[str]], Inputs]] = {
    "site": partial(encode_names, subdomains=False),
    "host": partial(encode_names, subdomains=True),
    "prefixes": encode_prefixes,
    "dotless": encode_dotless,
}

# The inputs of this many rows stay in the processor's cache.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Reader:
    encoding: str
    categories: list[str]  # one for each output
    network: Network

    def encode(self, texts: Sequence[str]) -> Inputs:
        return ENCODERS[self.encoding](texts)

    def can_read(self, texts: Sequence[str | None]) -> list[int]:
        ipv4_only = self.encoding == "dotless"
        return [row for row, text in enumerate(texts) if text and not (ipv4_only and ":" in text)]

    def logits(self, texts: Sequence[str]) -> Floats:
        logits = np.empty((len(texts), len(self.categories)), np.float32)
        for start in range(0, len(texts), _BLOCK):
            logits[start : start + _BLOCK] = self.network.forward(self.encode(texts[start : start + _BLOCK])).logits
        return logits

    def read(self, texts: pl.Series) -> Floats:
        """Returns the logits, or NaN for what it can't read. A host comes again with each of its addresses."""

        def learn(firsts: pl.Series) -> pl.DataFrame:
            new = texts[firsts].to_list()
            rows, logits = self.can_read(new), np.full((len(self.categories), len(new)), np.nan, np.float32)
            logits[:, rows] = self.logits([new[row] for row in rows]).T
            return pl.DataFrame(dict(zip(self.categories, logits, strict=True)))

        return np.column_stack([column.to_numpy() for column in self._cache.get(texts.to_frame(), learn)])

    @cached_property
    def _cache(self) -> Cache:
        return Cache()


# What was read of a destination. Each kind has a spread of outputs, and so a calibration, of its own.
NOTHING, NAME, ADDRESS, BOTH = range(4)


SCORES = pl.Schema(
    {
        "bpn": pl.Float64,  # a percentile of ordinary new destinations; null where the network can read nothing
        "category": pl.String,  # the one that the destination most resembles
    }
)


class Outputs(NamedTuple):
    kinds: Integers
    raw: Floats  # the log likelihood ratio of being unwanted; minus infinity where nothing was read
    categories: Integers  # the likeliest


@dataclass(frozen=True, eq=False)
class Readers:
    names: Reader | None
    addresses: Reader | None

    @cached_property
    def categories(self) -> list[str]:
        readers = (self.names, self.addresses)
        return list(dict.fromkeys(category for reader in readers if reader for category in reader.categories))

    def weigh(self, destinations: pl.DataFrame) -> Outputs:
        shape = (destinations.height, len(self.categories))
        logits, spoken = np.zeros(shape), np.zeros(shape, bool)
        kinds = np.full(destinations.height, NOTHING)
        for reader, column, kind in ((self.names, "host", NAME), (self.addresses, "ip", ADDRESS)):
            if reader:
                said = reader.read(destinations[column].cast(pl.String))
                is_read = ~np.isnan(said[:, :1])
                outputs = [self.categories.index(category) for category in reader.categories]
                logits[:, outputs] += np.where(is_read, said, 0)
                spoken[:, outputs] |= is_read
                kinds += kind * is_read[:, 0]
        logits[~spoken] = -np.inf
        return Outputs(kinds, np.logaddexp.reduce(logits, axis=1), logits.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class DestinationScorer:
    readers: Readers
    by_name: Calibration | None
    by_address: Calibration | None
    by_both: Calibration | None

    def score(self, destinations: pl.DataFrame) -> pl.DataFrame:
        kinds, raw, categories = self.readers.weigh(destinations)
        scores = np.full(len(raw), np.nan)
        for kind, calibration in ((NAME, self.by_name), (ADDRESS, self.by_address), (BOTH, self.by_both)):
            if calibration and (rows := kinds == kind).any():
                scores[rows] = calibration.percentiles(raw[rows])
        labels = pl.Series("category", [*self.readers.categories, None], pl.String)
        chosen = labels[np.where(np.isnan(scores), len(labels) - 1, categories)]
        return declared(pl.DataFrame([pl.Series("bpn", scores, nan_to_null=True), chosen]), SCORES)
