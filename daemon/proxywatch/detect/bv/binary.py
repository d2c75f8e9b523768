"""b-detectors: values of a few neighbouring features, coarsely quantised, that no self sample has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from proxywatch.detect.bv.grid import REACH, Points

_CHUNK = 3


@dataclass(frozen=True, eq=False)
class BinaryDetectors:
    bits: int
    table: NDArray[np.bool_]  # a row for each run of neighbouring features, true at the values that are detectors

    @classmethod
    def censor(cls, self_samples: Points, bits: int) -> "BinaryDetectors":
        """Starts with every possible detector, and strikes out those that match self."""
        chunk = min(_CHUNK, self_samples.shape[1])
        detectors = cls(bits, np.ones((self_samples.shape[1] - chunk + 1, 2 ** (bits * chunk)), bool))
        detectors.table.put(detectors._cells(self_samples), False)
        return detectors

    @property
    def count(self) -> int:
        return int(self.table.sum())

    def match(self, points: Points) -> NDArray[np.bool_]:
        return np.asarray(self.table.take(self._cells(points)).any(axis=1))

    def _cells(self, points: Points) -> NDArray[np.int32]:
        runs, width = self.table.shape
        levels = (points.astype(np.int32) + REACH) >> (8 - self.bits)
        cells = np.arange(0, runs * width, width, dtype=np.int32)
        for offset in range(points.shape[1] - runs + 1):
            cells = cells + (levels[:, offset : offset + runs] << self.bits * offset)
        return cells
