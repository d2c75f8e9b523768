"""Learns what the local first requests look like, and calibrates the detector set on later ones."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.models.calibration import Calibration
from proxywatch.models.detectors.detectors import DetectorSet, Growth, Recipe
from proxywatch.models.detectors.features import FEATURES, Amount, Values, measure, scale
from proxywatch.models.detectors.grid import STEPS_PER_DEVIATION, Grid
from proxywatch.models.detectors.scorer import Normal, RequestScorer
from proxywatch.models.training.options import TrainingOptions

_MOST_SELF = 20_000
_LEAST_LOGGED = 50
_SITES_FOR_USUAL_PORT = 3
_USUAL_RANGE = (0.005, 0.995)

# A tail is drawn from the request that this share exceed,
_TAIL_START = 0.05
# through a second share, out to a third: what lies beyond is too rare to be ordinary. The first tail is drawn far out,
# so as to follow rare but harmless local habits. The second serves where attacks are so many as to bend the first.
_TAILS = ((0.005, 5e-4), (0.01, 1e-5))
# As the usual destinations become known, the new ones grow stranger than they were.
_CAUTION = 1.3


def train_detectors(earlier: pl.DataFrame, later: pl.DataFrame, options: TrainingOptions) -> RequestScorer:
    """Takes allowed first requests, with `site` and `vouched`."""
    advance, rng = options.progress("the detector set"), np.random.default_rng(options.seed)
    own = earlier[rng.permutation(earlier.height)[:_MOST_SELF]]
    ports = own.drop_nulls("port").group_by("port").agg(pl.col("site").n_unique())
    usual_ports = sorted({80, 443, *ports.filter(pl.col("site") >= _SITES_FOR_USUAL_PORT)["port"]})

    values = measure(own, list(FEATURES), usual_ports)
    logged = (~np.isnan(values)).sum(axis=0) >= _LEAST_LOGGED
    names, values = [name for name, kept in zip(FEATURES, logged, strict=True) if kept], values[:, logged]
    scaled = scale(values, names)
    grid = _weighted(Grid.fit(scaled), names)
    points = grid.place(np.where(np.isnan(scaled), np.nanmedian(scaled, axis=0), scaled))

    detectors = DetectorSet.generate(points, Recipe(growth=Growth(strict=options.strict_overlap)), rng)
    normal = Normal(names, usual_ports, np.nanquantile(values, _USUAL_RANGE, axis=0).T, grid, detectors)
    # The step between matched and unmatched requests would pass for the end of the tail.
    attacks = likely_attacks(normal.strangeness(later, unmatched=1), later["vouched"].to_numpy())
    advance(1)
    return RequestScorer(normal, Calibration.fit(normal.strangeness(later)[~attacks], _CAUTION))


def likely_attacks(distances: Values, vouched: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """If 2 in 1,000 requests were attacks, the 99.9th percentile would be an attack, and half of them would be missed.

    Requests that are vouched for show how heavy the true tail is: no other is doubted below the second farthest.
    """
    beyond_tail = min(_end_of_tail(distances, *shares) for shares in _TAILS)
    limit = float(max([beyond_tail, *np.sort(distances[vouched])[-2:-1]]))
    return ~vouched & (distances > limit)


def _end_of_tail(distances: Values, through: float, too_rare: float) -> float:
    low, high = np.quantile(distances, [1 - _TAIL_START, 1 - through])
    return float(high + (high - low) * np.log(through / too_rare) / np.log(_TAIL_START / through))


def _weighted(grid: Grid, names: list[str]) -> Grid:
    features = [FEATURES[name] for name in names]
    steps = np.where([isinstance(feature, Amount) for feature in features], grid.steps, STEPS_PER_DEVIATION)
    return replace(grid, steps=steps * [feature.weight for feature in features])
