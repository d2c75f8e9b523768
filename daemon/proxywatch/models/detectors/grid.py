"""The space that detectors live in: whole numbers from -128 to 127 along each feature.

With up to 256 features, every product and sum of such numbers is exact in float32. So distances can come from BLAS
and still have the same bits in a batch of any size.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]

REACH = 128
STEPS_PER_DEVIATION = 16

# Without a floor, the least change in a feature that self holds constant would outweigh all else.
_LEAST_SPREAD = 0.1
_BLOCK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Grid:
    origin: NDArray[np.floating]
    steps: NDArray[np.floating]  # to one unit of each feature

    @classmethod
    def fit(cls, features: NDArray[np.floating]) -> "Grid":
        """Measures each feature in standard deviations of self."""
        spread = np.maximum(np.nanstd(features, axis=0), _LEAST_SPREAD)
        return cls(np.nanmean(features, axis=0), STEPS_PER_DEVIATION / spread)

    def place(self, features: NDArray[np.floating]) -> Points:
        """A missing feature stays NaN."""
        return snap((features - self.origin) * self.steps)

    def overshoot(self, features: NDArray[np.floating]) -> NDArray[np.floating]:
        """Returns how many steps beyond the edge of the grid each row lies."""
        return np.asarray(np.fmax.reduce(np.abs(features - self.origin) * self.steps - REACH, axis=1, initial=0))

    def read(self, points: Points) -> NDArray[np.floating]:
        features: NDArray[np.floating] = (points + 0.5) / self.steps + self.origin
        return features


def snap(points: NDArray[np.floating]) -> Points:
    return np.asarray(np.clip(np.floor(points), -REACH, REACH - 1), np.float32)


def nearest(points: Points, centres: Points, squared_radii: Points | int = 0) -> tuple[NDArray[np.intp], Points]:
    """Returns the nearest centre and the squared distance to it, less its squared radius: negative inside a sphere."""
    doubled, offsets = np.ascontiguousarray(-2 * centres.T), (centres * centres).sum(axis=1) - squared_radii
    indices, gaps = np.empty(len(points), np.intp), np.einsum("ij,ij->i", points, points)
    size = max(_BLOCK_CELLS // len(centres), 64)
    for start in range(0, len(points), size):
        block = points[start : start + size] @ doubled
        block += offsets
        indices[start : start + size] = best = block.argmin(axis=1)
        gaps[start : start + size] += block[np.arange(len(block)), best]
    return indices, gaps
