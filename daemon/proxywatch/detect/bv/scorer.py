"""Scores requests by how far they lie outside a site's normal traffic, and says in what."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.detect.bv.detectors import DetectorSet
from proxywatch.detect.bv.features import COLUMNS, FEATURES, Trait, in_words, measure
from proxywatch.detect.bv.grid import STEPS_PER_DEVIATION, Grid, nearest
from proxywatch.detect.calibration import Calibration

_MOST_REASONS = 3
_LEAST_GAP = 0.75 * STEPS_PER_DEVIATION
# A trait that fewer normal requests share is part of what makes a request strange.
_RARE = 0.2


@dataclass(frozen=True, eq=False)
class Normal:
    features: list[str]  # those that the site's logs have
    usual_ports: list[int]
    usual_ranges: NDArray[np.floating]  # a low and a high for each feature
    grid: Grid
    detectors: DetectorSet

    def strangeness(self, requests: pl.DataFrame) -> NDArray[np.float64]:
        return self.detectors.strangeness(self.grid.place(measure(requests, self.features, self.usual_ports)))

    def describe(self, requests: pl.DataFrame) -> list[str]:
        values = measure(requests, self.features, self.usual_ports)
        points = self.detectors.complete(self.grid.place(values))
        similar = self.detectors.prototypes[nearest(points, self.detectors.prototypes)[0]]
        gaps = np.where(np.isnan(values), 0, np.abs(points - similar))
        rows = zip(requests.select(COLUMNS).iter_rows(named=True), values, gaps, self.grid.read(similar), strict=True)
        return [self._describe_one(*row) for row in rows]

    def _describe_one(
        self,
        request: dict[str, object],
        values: NDArray[np.float64],
        gaps: NDArray[np.floating],
        typical: NDArray[np.floating],
    ) -> str:
        widest = [at for at in np.argsort(-gaps, kind="stable")[:_MOST_REASONS] if gaps[at] >= _LEAST_GAP]
        if not widest:
            return "close to normal requests"
        is_trait = [isinstance(FEATURES[name], Trait) for name in self.features]
        rare = [at for at, value in enumerate(values) if is_trait[at] and value == 1 and self.grid.origin[at] < _RARE]

        def say(at: int) -> str:
            return in_words(self.features[at], request, values[at], typical[at], tuple(self.usual_ranges[at]))

        clauses = [say(at) for at in widest if not is_trait[at]]
        if traits := dict.fromkeys(say(at) for at in sorted({*widest, *rare}) if is_trait[at]):
            clauses.append(f"{', '.join(traits)} (uncommon here)")
        return "; ".join(clauses)


@dataclass(frozen=True, eq=False)
class RequestScorer:
    normal: Normal
    calibration: Calibration

    def score(self, requests: pl.DataFrame) -> pl.Series:
        scores = self.calibration.percentiles(self.normal.strangeness(requests))
        # The sizes of a refusal are the proxy's own, and say nothing of the destination.
        allowed = (requests["outcome"] == "allowed").fill_null(False).to_numpy()
        return pl.Series("detectors", np.where(allowed, scores, np.nan), nan_to_null=True)
