"""Learns what a site's first requests look like, and calibrates the detector set on later ones."""

from dataclasses import replace

import numpy as np
import polars as pl

from proxywatch.detect.bv.detectors import DetectorSet, Recipe
from proxywatch.detect.bv.features import FEATURES, measure
from proxywatch.detect.bv.grid import Grid
from proxywatch.detect.bv.scorer import Normal, RequestScorer
from proxywatch.detect.calibration import Calibration
from proxywatch.detect.training.options import Options

_MOST_SELF = 20_000
_LEAST_LOGGED = 50
_SITES_FOR_USUAL_PORT = 3
_USUAL_RANGE = (0.005, 0.995)
_SAMPLES_PER_PROTOTYPE = 20

# No more of the later requests than this are taken for attacks.
_MOST_DIRT = 0.005


def train_detectors(earlier: pl.DataFrame, later: pl.DataFrame, options: Options) -> RequestScorer:
    """Takes allowed first requests, with `site`, and `shared` for those to a site that several clients use."""
    advance, rng = options.progress("detector set"), np.random.default_rng(options.seed)
    own = earlier[rng.permutation(earlier.height)[:_MOST_SELF]]
    ports = own.drop_nulls("port").group_by("port").agg(pl.col("site").n_unique())
    usual_ports = sorted({80, 443, *ports.filter(pl.col("site") >= _SITES_FOR_USUAL_PORT)["port"]})

    values = measure(own, list(FEATURES), usual_ports)
    logged = (~np.isnan(values)).sum(axis=0) >= _LEAST_LOGGED
    names, values = [name for name, kept in zip(FEATURES, logged, strict=True) if kept], values[:, logged]
    grid = Grid.fit(values, np.array([FEATURES[name].weight for name in names]))
    points = grid.place(np.where(np.isnan(values), np.nanmedian(values, axis=0), values))

    default = Recipe()
    assert default.growth
    prototypes = min(default.prototypes, len(points) // _SAMPLES_PER_PROTOTYPE)
    recipe = replace(default, growth=replace(default.growth, strict=options.strict_overlap), prototypes=prototypes)
    ranges = np.nanquantile(values, _USUAL_RANGE, axis=0).T
    normal = Normal(names, usual_ports, ranges, grid, DetectorSet.generate(points, recipe, rng))
    advance(1)
    return RequestScorer(normal, _calibrate(normal.strangeness(later), later["shared"].to_numpy()))


def _calibrate(strangeness: np.typing.NDArray[np.float64], shared: np.typing.NDArray[np.bool_]) -> Calibration:
    """If 2 in 1,000 later requests were attacks, the 99.9th percentile would be an attack, and half would be missed.

    So a request is left out if no other client vouches for its site and it lies beyond the tail of the rest.
    """
    lone = np.flatnonzero(~shared)
    doubted = lone[np.argsort(-strangeness[lone], kind="stable")[: int(_MOST_DIRT * len(strangeness))]]
    rest = Calibration.fit(np.delete(strangeness, doubted))
    dirt = doubted[rest.percentiles(strangeness[doubted]) > 0.9995]
    return Calibration.fit(np.delete(strangeness, dirt))
