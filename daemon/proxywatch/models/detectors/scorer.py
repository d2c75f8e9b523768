"""Scores requests by how far they lie outside the normal local traffic, and says in what."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from proxywatch.models.calibration import Calibration
from proxywatch.models.detectors.detectors import UNMATCHED, DetectorSet
from proxywatch.models.detectors.features import COLUMNS, FEATURES, Amount, Hint, Values, measure, scale
from proxywatch.models.detectors.grid import STEPS_PER_DEVIATION, Grid, nearest

# A feature is named if it lies this far from the nearest prototype, and at least this share as far as the farthest.
_LEAST_GAP = 0.75 * STEPS_PER_DEVIATION
_LEAST_SHARE = 1 / 3

# A trait that fewer normal requests have is worth naming even where similar requests have it too.
_UNCOMMON = 0.2


@dataclass(frozen=True, eq=False)
class Normal:
    features: list[str]  # those that the local logs have
    usual_ports: list[int]
    usual_ranges: Values  # a low and a high for each feature
    grid: Grid
    detectors: DetectorSet

    def strangeness(self, requests: pl.DataFrame, unmatched: float = UNMATCHED) -> Values:
        scaled = scale(measure(requests, self.features, self.usual_ports), self.features)
        return np.asarray(self.detectors.strangeness(self.grid.place(scaled), unmatched) + self.grid.overshoot(scaled))

    def describe(self, requests: pl.DataFrame) -> list[str]:
        values = measure(requests, self.features, self.usual_ports)
        points = self.detectors.complete(self.grid.place(scale(values, self.features)))
        similar = self.detectors.prototypes[nearest(points, self.detectors.prototypes)[0]]
        rows = requests[COLUMNS].iter_rows(named=True)
        each = zip(rows, values, np.abs(points - similar), self.grid.read(similar), strict=True)
        return [self._describe_one(*parts) for parts in each]

    def _describe_one(self, request: dict[str, object], values: Values, gaps: Values, typical: Values) -> str:
        outside = gaps >= max(_LEAST_GAP, _LEAST_SHARE * float(gaps.max()))
        amounts, had, lacked = [], [], []
        for at, name in enumerate(self.features):
            feature = FEATURES[name]
            if isinstance(feature, Amount):
                if outside[at]:
                    words = feature.in_words(values[at], feature.unscale(typical[at]), *self.usual_ranges[at])
                    amounts.append((gaps[at], words))
            elif isinstance(feature, Hint):
                if outside[at] and feature.scale(values[at]) > typical[at]:
                    amounts.append((gaps[at], feature.in_words(request)))
            elif values[at] == 1 and (outside[at] or self.grid.origin[at] < _UNCOMMON):
                had.append(feature.having.format_map(request))
            elif outside[at]:
                lacked.append(feature.lacking.format_map(request))
        clauses = [words for _, words in sorted(amounts, reverse=True)]
        if traits := had if had or amounts else lacked:
            clauses.append(f"uncommon here: {', '.join(dict.fromkeys(traits))}")
        return "; ".join(clauses) or "close to normal requests"


@dataclass(frozen=True, eq=False)
class RequestScorer:
    normal: Normal
    calibration: Calibration

    def score(self, requests: pl.DataFrame) -> pl.Series:
        scores = self.calibration.percentiles(self.normal.strangeness(requests))
        # The sizes of a refusal are the proxy's own, and say nothing of the destination.
        allowed = requests["outcome"].eq_missing("allowed").to_numpy()
        return pl.Series("detectors", np.where(allowed, scores, np.nan), nan_to_null=True)
