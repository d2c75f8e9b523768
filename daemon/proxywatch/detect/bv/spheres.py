"""v-detectors: spheres as large as self allows (the V-detector algorithm of Ji and Dasgupta)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from proxywatch.detect.bv.binary import BinaryDetectors
from proxywatch.detect.bv.grid import REACH, Points, nearest, snap

_DRAWS = 256


@dataclass(frozen=True)
class Growth:
    self_radius: float = 8  # in steps of the grid
    strict: bool = False  # whether a new sphere shrinks to clear the others
    centres: Literal["anywhere", "corners", "near self"] = "near self"  # the first is as published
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
