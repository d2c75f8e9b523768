"""Self, cleaned of its most isolated samples and summarised by k-means."""

import numpy as np

from proxywatch.detect.bv.grid import Points, nearest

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
