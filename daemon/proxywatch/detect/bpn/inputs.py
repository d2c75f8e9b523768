"""A batch of sparse inputs to a network, and the hash that picks them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]

# The input that fills a slot with nothing to say. Its weights stay zero.
UNUSED = 0

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Inputs:
    """A row owns a run of positions, and each position switches on one input in each of its slots."""

    active: Integers  # slots by positions
    lengths: Integers  # positions in each row, at least one
    strength: Floats  # the value of all a row's active inputs

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Integers:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    def take(self, rows: Integers) -> "Inputs":
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        positions = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return Inputs(self.active.take(positions, axis=1), lengths, self.strength[rows])


def hashed(keys: NDArray[np.uint64], bits: int) -> NDArray[np.int32]:
    """Spreads keys over 2**bits inputs, each row of keys in its own way. Changing this makes a new model format."""
    mixed = keys + np.arange(1, len(keys) + 1, dtype=np.uint64)[:, None] * np.uint64(_GOLDEN_RATIO)
    mixed *= np.uint64(_GOLDEN_RATIO)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(_GOLDEN_RATIO)
    mixed >>= np.uint64(64 - bits)
    return mixed.astype(np.int32)
