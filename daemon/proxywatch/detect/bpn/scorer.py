"""Scores destinations by adding up what the name and the address say for each category."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.detect.bpn.inputs import Floats, Integers
from proxywatch.detect.bpn.reader import Reader
from proxywatch.detect.calibration import Calibration

# What was read of a destination. Each kind has a spread of outputs, and so a calibration, of its own.
NOTHING, NAME, ADDRESS, BOTH = range(4)


class Evidence(NamedTuple):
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

    def weigh(self, destinations: pl.DataFrame) -> Evidence:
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
        return Evidence(kinds, np.logaddexp.reduce(logits, axis=1), logits.argmax(axis=1))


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
        chosen = labels.gather(np.where(np.isnan(scores), len(labels) - 1, categories))
        return pl.DataFrame([pl.Series("bpn", scores, nan_to_null=True), chosen])
