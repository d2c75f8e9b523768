"""The model: a network that scores destinations and a detector set that scores requests, in one file."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.files import write_atomically
from proxywatch.logs.request import REQUEST
from proxywatch.models.detectors.machines import SIGNS, MachineDetectors
from proxywatch.models.detectors.scorer import RequestScorer
from proxywatch.models.file import STARTER, info_in, open_model, pack, serving_path, unpack
from proxywatch.models.network.reasons import describe, describe_as
from proxywatch.models.network.scorer import DestinationScorer


@dataclass(frozen=True, eq=False)
class Model:
    """Scores are percentiles of ordinary new destinations. A row's score never depends on the rest of its batch."""

    network: DestinationScorer
    detectors: RequestScorer | None
    trained_at: datetime | None  # None for the starter
    untrained: list[str]  # sentences on what it has yet to learn
    exam: list[str] = field(default_factory=list)  # listed names that it never saw, for testing its successor
    machines: MachineDetectors | None = None  # None leaves the built-in bounds alone

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_model(path) as (archive, header):
            info = info_in(header)
            network = unpack(DestinationScorer, header["network"], archive)
            detectors = unpack(RequestScorer, header["detectors"], archive)
            machines = unpack(MachineDetectors, header.get("machines"), archive)
            model = cls(network, detectors, info.trained_at, info.untrained, header["exam"], machines)
            # Parts that don't fit together must fail now, and not at some later request.
            probe = pl.DataFrame([{"host": "a.example", "ip": "192.0.2.1", "outcome": "allowed"}], REQUEST)
            model.score_destinations(probe)
            model.score_requests(probe)
            if machines:
                machines.flags([0] * len(SIGNS))
            return model

    @classmethod
    def starter(cls) -> Self:
        return cls.load(STARTER)

    @classmethod
    def for_path(cls, path: Path) -> "Model":
        return shared_starter() if serving_path(path) == STARTER else cls.load(path)

    def save(self, path: Path) -> None:
        stamp = self.trained_at and self.trained_at.isoformat()
        write_atomically(path, pack(vars(self) | {"trained_at": stamp}), "model")

    def score_destinations(self, destinations: pl.DataFrame) -> pl.DataFrame:
        """Gives the SCORES of each `host` and `ip`."""
        return self.network.score(destinations)

    def score_names(self, names: pl.Series) -> pl.DataFrame:
        return self.score_destinations(by_name(names))

    def name_logits(self, names: pl.Series) -> tuple[list[str], NDArray[np.float64]]:
        """Gives the categories, and for each the log of how much likelier a name is there than among ordinary ones."""
        if not (reader := self.network.readers.names):
            return ["unwanted"], np.zeros((len(names), 1))
        return reader.categories, np.nan_to_num(reader.read(names)).astype(float)

    def score_requests(self, requests: pl.DataFrame) -> pl.Series:
        """A score is null where the request was not allowed, and until there is a detector set."""
        if self.detectors is None:
            return pl.Series("detectors", dtype=pl.Float64).extend_constant(None, requests.height)
        return self.detectors.score(requests)

    def name_reasons(self, destinations: pl.DataFrame) -> list[str]:
        return describe(self.network.readers, destinations)

    def category_reasons(self, destinations: pl.DataFrame, categories: list[str | None]) -> list[str | None]:
        return describe_as(self.network.readers, destinations, categories)

    def request_reasons(self, requests: pl.DataFrame) -> list[str]:
        if self.detectors is None:
            return ["there is no detector set yet"] * requests.height
        return self.detectors.normal.describe(requests)


@cache
def shared_starter() -> Model:
    """For what the starter knows of the world, beside a local model."""
    return Model.starter()


def by_name(names: pl.Series) -> pl.DataFrame:
    """Makes destinations of names alone."""
    return names.to_frame("host").with_columns_seq(ip=pl.lit(None, pl.String))
