"""The detector sets that the benchmarks compare, and how one is measured."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxywatch.models.detectors.detectors import DetectorSet, Growth, Recipe
from proxywatch.models.detectors.grid import Points

SEEDS = range(5)
TITLES = ("Detectors", "Detected", "False alarms", "b-detectors", "v-detectors", "Generating, s", "Matching, µs a row")


def published_variants(bits: int, growth: Growth) -> dict[str, Recipe]:
    """None of them cleans self."""
    strict = replace(growth, strict=True)
    kinds = {
        "b": (bits, None),
        "v, mild": (None, growth),
        "v, strict": (None, strict),
        "b-v, mild": (bits, growth),
        "b-v, strict": (bits, strict),
    }
    return {name: Recipe(*kind, isolated_share=0) for name, kind in kinds.items()}


def timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def measure(recipe: Recipe, own: Points, tested: Points, foreign: NDArray[np.bool_]) -> list[str]:
    """Gives the cells under TITLES but the first, each a mean over the seeds."""
    runs = []
    for seed in SEEDS:
        detectors, generating = timed(DetectorSet.generate, own, recipe, np.random.default_rng(seed))
        matched, matching = timed(detectors.match, tested)
        counts = [part.count if part else 0 for part in (detectors.binary, detectors.spheres)]
        runs.append(
            [matched[foreign].mean(), matched[~foreign].mean(), *counts, generating, matching / len(tested) * 1e6]
        )
    return list(map(format, np.mean(runs, axis=0), (".1%", ".1%", ",.0f", ",.0f", ".2f", ".2f")))
