"""Turns a model's raw output into a percentile of ordinary destinations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from proxywatch.models.network.network import sigmoid

Values = NDArray[np.floating]

LEAST_SAMPLES = 5

_KNOTS = 60
# The highest few samples are too erratic to serve as quantiles; they only help to set the slope of the tail.
_ERRATIC = 4
# How far, in log odds, the tail runs straight before it bends so as never to round to 1.
_STRAIGHT = 4.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising line through (raw, log odds of the percentile), with an exponential tail at each end."""

    raw: Values
    log_odds: Values
    tail_scale: float  # the rise in raw output that makes it e times rarer
    samples: int  # unused, but the model file has it

    @classmethod
    def fit(cls, ordinary: Values, caution: float = 1.0) -> "Calibration":
        """Errs towards fewer alerts by one standard error. `caution` multiplies the odds of scoring higher."""
        falling = np.sort(ordinary.astype(np.float64))[::-1]
        count = len(falling)
        shares = sigmoid(np.linspace(np.log(min(_ERRATIC / count, 0.4)), np.log(count), _KNOTS))
        raw = np.unique(falling[(shares * count).astype(int).clip(0, count - 1)])
        reaching = np.searchsorted(-falling, -raw, "right")
        rates = (reaching + np.sqrt(reaching * (1 - reaching / count))) / (count + 1)
        return cls(raw, np.log((1 - rates) / rates / caution), _tail_scale(falling), count)

    def percentiles(self, raw: Values) -> Values:
        beyond = (raw - np.clip(raw, self.raw[0], self.raw[-1])) / self.tail_scale
        tail = np.sign(beyond) * _STRAIGHT * np.log1p(np.abs(beyond) / _STRAIGHT)
        return sigmoid(np.interp(raw, self.raw, self.log_odds) + tail)


def _tail_scale(falling: Values) -> float:
    """The mean excess of the highest samples, plus its standard error. It is never zero, even if they all tie."""
    top = int(np.clip(len(falling) // 100, min(20, len(falling) - 1), 100))
    excess = float(np.mean(falling[:top] - falling[top])) * (1 + top**-0.5)
    return float(max(excess, 0.1 * np.std(falling), 0.05))
