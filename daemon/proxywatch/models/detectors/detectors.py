"""The b-v detector set. Detectors say whether a sample is outside self, and prototypes of self say how far.

A b-detector is a value of a few neighbouring features, coarsely quantised, that no self sample has. A v-detector is a
sphere as large as self allows (the V-detector algorithm of Ji and Dasgupta). Prototypes are k-means centres.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from proxywatch.models.detectors.grid import REACH, Points, nearest, snap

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


_DRAWS = 256


@dataclass(frozen=True)
class Growth:
    self_radius: float = 8  # in steps of the grid
    strict: bool = False  # whether a new sphere shrinks to clear the others
    centres: Literal["anywhere", "corners", "near self"] = "near self"  # the others are for benchmarks
    coverage: float = 0.999
    most: int = 256


@dataclass(frozen=True, eq=False)
class Spheres:
    centres: Points
    squared_radii: Points

    @classmethod
    def grow(
        cls, self_samples: Points, covered: BinaryDetectors | None, growth: Growth, rng: np.random.Generator
    ) -> "Spheres":
        """Stops at the coverage wanted, that is, after 1 / (1 - coverage) covered draws in a row."""
        centres, radii = np.empty((0, self_samples.shape[1]), np.float32), np.empty(0)
        covered_in_a_row = 0
        for centre, radius, caught in _candidates(self_samples, covered, growth, rng):
            clearance = (np.linalg.norm(centres - centre, axis=1) - radii).min(initial=np.inf)
            if caught or clearance <= 0:
                covered_in_a_row += 1
            else:
                covered_in_a_row = 0
                centres = np.vstack([centres, centre])
                radii = np.append(radii, min(radius, clearance) if growth.strict else radius)
            if len(radii) >= growth.most or covered_in_a_row * (1 - growth.coverage) >= 1:
                break
        return cls(centres, np.maximum(np.floor(radii**2), 1).astype(np.float32))

    @property
    def count(self) -> int:
        return len(self.centres)

    def match(self, points: Points) -> NDArray[np.bool_]:
        if not self.count:
            return np.zeros(len(points), bool)
        return nearest(points, self.centres, self.squared_radii)[1] < 0


def _candidates(
    self_samples: Points, covered: BinaryDetectors | None, growth: Growth, rng: np.random.Generator
) -> Iterator[tuple[Points, float, bool]]:
    """Gives points outside self, each with its room and whether a b-detector has it. Ends if self fills the space."""
    shape, spread = (_DRAWS, self_samples.shape[1]), self_samples.std(axis=0)
    for _ in range(growth.most):
        if growth.centres == "near self":
            # Attacks differ from self in a few features, and in many dimensions even draws never come that close.
            own, other = (self_samples[rng.integers(len(self_samples), size=_DRAWS)] for _ in range(2))
            changed = rng.random(shape) < rng.random((_DRAWS, 1))
            noise = rng.normal(0, 1, shape) * rng.random((_DRAWS, 1)) * spread
            points = snap(np.where(changed, other + noise, own))
        elif growth.centres == "corners":
            points = snap(rng.choice([-REACH, REACH], shape).astype(float))
        else:
            points = snap(rng.uniform(-REACH, REACH, shape))
        radii = np.sqrt(nearest(points, self_samples)[1], dtype=np.float64) - growth.self_radius
        caught = covered.match(points) if covered else np.zeros(_DRAWS, bool)
        yield from zip(points[radii > 0], radii[radii > 0], caught[radii > 0], strict=True)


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


_ROUNDS = 10
_NEIGHBOURS = 10
_REFERENCES = 8000


def drop_isolated(samples: Points, share: float, rng: np.random.Generator) -> Points:
    """Real self is dirty, and one attack left in it hides all those like it."""
    references = samples[rng.permutation(len(samples))[:_REFERENCES]]
    # The nearest in each of several random parts: attacks that resemble each other are too few to be in most parts.
    parts = np.array_split(references, min(_NEIGHBOURS, len(references)))
    isolation = np.median([nearest(samples, part)[1] for part in parts], axis=0)
    kept: Points = samples[isolation <= np.quantile(isolation, 1 - share)]
    return kept


def summarise(samples: Points, count: int, rng: np.random.Generator) -> Points:
    centres = _spread_out(samples, count, rng)
    for _ in range(_ROUNDS):
        owners, _ = nearest(samples, centres)
        sizes = np.bincount(owners)
        sums = np.stack([np.bincount(owners, feature) for feature in samples.T], axis=1)
        centres = np.rint(sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centres


def _spread_out(samples: Points, count: int, rng: np.random.Generator) -> Points:
    """The k-means++ start."""
    chosen = [int(rng.integers(len(samples)))]
    gaps = np.full(len(samples), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, nearest(samples, samples[chosen[-1:]])[1])
        if not gaps.any():
            break
        chosen.append(int(rng.choice(len(samples), p=gaps / gaps.sum())))
    return samples[chosen]
