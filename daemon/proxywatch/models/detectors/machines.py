"""The detector set for what machines do over time. Self is the summaries of the local machines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from proxywatch.models.detectors.detectors import DetectorSet, Recipe
from proxywatch.models.detectors.grid import REACH, Points, snap

# A summary has the strength of each, where 1 is its built-in bound.
SIGNS = ("beat", "spray", "sweep", "upload", "tunnel", "long tunnel")

_LEAST_SUMMARIES, _MOST_SUMMARIES = 200, 20_000
_STEPS_PER_DOUBLING = 48
_USUAL_SHARE = 0.999


@dataclass(frozen=True, eq=False)
class MachineDetectors:
    detectors: DetectorSet
    usual: float  # the strangeness that self stays within

    @classmethod
    def train(cls, summaries: NDArray[np.floating], machines: NDArray[np.integer], many: int, seed: int) -> Self | None:
        """What fewer than `many` machines do is no local habit, and may be an infection. None for too few."""
        is_self = np.ones(len(summaries), bool)
        for strengths in summaries.T:
            peaks = np.zeros(machines.max(initial=0) + many)
            np.maximum.at(peaks, machines, strengths)
            is_self &= strengths <= np.sort(peaks)[-many]
        if is_self.sum() < _LEAST_SUMMARIES:
            return None
        rng = np.random.default_rng(seed)
        points = _place(rng.permutation(summaries[is_self])[:_MOST_SUMMARIES])
        detectors = DetectorSet.generate(points, Recipe(isolated_share=0), rng)
        return cls(detectors, float(np.quantile(detectors.strangeness(points), _USUAL_SHARE)))

    def flags(self, summary: Sequence[float]) -> bool:
        return bool(self.detectors.strangeness(_place(np.array([summary])))[0] > self.usual)


def _place(summaries: NDArray[np.floating]) -> Points:
    return snap(np.log2(1 + summaries) * _STEPS_PER_DOUBLING - REACH)
