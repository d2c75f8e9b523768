"""The b-v detector set. Detectors say whether a sample is outside self, and prototypes of self say how far."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from proxywatch.detect.bv.binary import BinaryDetectors
from proxywatch.detect.bv.grid import Points, nearest
from proxywatch.detect.bv.prototypes import drop_isolated, summarise
from proxywatch.detect.bv.spheres import Growth, Spheres

# Detectors leave holes, so a sample that none matches keeps this share of its distance.
UNMATCHED = 0.6
_LEAST_PER_PROTOTYPE = 20


@dataclass(frozen=True)
class Recipe:
    bits: int | None = 3  # None for no b-detectors
    growth: Growth | None = field(default_factory=Growth)  # None for no v-detectors
    isolated_share: float = 0.01
    prototypes: int = 64


@dataclass(frozen=True, eq=False)
class DetectorSet:
    binary: BinaryDetectors | None
    spheres: Spheres | None
    prototypes: Points

    @classmethod
    def generate(cls, samples: Points, recipe: Recipe, rng: np.random.Generator) -> "DetectorSet":
        own = drop_isolated(samples, recipe.isolated_share, rng)
        binary = BinaryDetectors.censor(own, recipe.bits) if recipe.bits else None
        spheres = Spheres.grow(own, binary, recipe.growth, rng) if recipe.growth else None
        return cls(binary, spheres, summarise(own, min(recipe.prototypes, len(own) // _LEAST_PER_PROTOTYPE), rng))

    def match(self, points: Points) -> NDArray[np.bool_]:
        """Tries the cheap b-detectors first, and the v-detectors on what they miss."""
        matched = self.binary.match(points) if self.binary else np.zeros(len(points), bool)
        if self.spheres:
            matched[~matched] = self.spheres.match(points[~matched])
        return matched

    def strangeness(self, points: Points, unmatched: float = UNMATCHED) -> NDArray[np.float64]:
        points = self.complete(points)
        distances = np.sqrt(nearest(points, self.prototypes)[1], dtype=np.float64)
        return np.where(self.match(points), distances, distances * unmatched)

    def complete(self, points: Points) -> Points:
        """A missing feature is no anomaly: it takes the value of the prototype that is nearest in the others."""
        missing = np.isnan(points)
        if not missing.any():
            return points
        known, weights = np.where(missing, np.float32(0), points), (~missing).astype(np.float32)
        gaps = weights @ (self.prototypes**2).T - 2 * known @ self.prototypes.T
        return np.where(missing, self.prototypes[gaps.argmin(axis=1)], points)
