"""A feed-forward network with one sigmoid hidden layer and, if wanted, a direct path from inputs to outputs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from proxywatch.models.network.inputs import Floats, Inputs, Integers


class Activity(NamedTuple):
    hidden: Floats
    logits: Floats


class Gradient(NamedTuple):
    inputs: Integers  # the rows of `incoming` that the batch used
    incoming: Floats
    hidden_bias: Floats
    outgoing: Floats
    output_bias: Floats


def sigmoid(values: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(values, -80))))


@dataclass(frozen=True, eq=False)
class Network:
    incoming: Floats | Integers  # a row for each input; a column for each hidden unit, then for each direct output
    unit: Floats  # what 1 is worth in each column of `incoming`
    hidden_bias: Floats
    outgoing: Floats  # hidden units by outputs
    output_bias: Floats

    @property
    def hidden(self) -> int:
        return len(self.hidden_bias)

    @property
    def direct(self) -> bool:
        return len(self.unit) > self.hidden

    def forward(self, inputs: Inputs) -> Activity:
        """Once packed, a row's result has the same bits in any batch: long sums are of integers, and none is BLAS's."""
        packed = self.incoming.dtype == np.int8
        by_position = self.incoming.take(inputs.active, axis=0).sum(axis=0, dtype=np.int16 if packed else None)
        totals = np.add.reduceat(by_position, inputs.starts, dtype=np.int32 if packed else None)
        sums = totals.astype(np.float32) * self.unit * inputs.strength[:, None]
        hidden = sigmoid(sums[:, : self.hidden] + self.hidden_bias)
        logits = self.output_bias + (sums[:, self.hidden :] if self.direct else 0)
        for activity, weights in zip(hidden.T, self.outgoing, strict=True):
            logits = logits + activity[:, None] * weights
        return Activity(hidden, logits)

    def backward(self, inputs: Inputs, hidden: Floats, errors: Floats) -> Gradient:
        """Back-propagates `errors`, the slope of the loss at each logit."""
        slopes = self._slopes(hidden, errors)
        used, places = np.unique(inputs.active.ravel(), return_inverse=True)
        by_position = np.repeat(slopes.T * inputs.strength, inputs.lengths, axis=1)
        by_slot = np.tile(by_position, len(inputs.active))
        incoming = np.stack([np.bincount(places, column) for column in by_slot], axis=1, dtype=np.float32)
        return Gradient(used, incoming, slopes[:, : self.hidden].sum(axis=0), hidden.T @ errors, errors.sum(axis=0))

    def contributions(self, inputs: Inputs, outputs: Integers) -> Floats:
        """Returns what each slot of each position adds to the chosen output of its row: its gradient times input."""
        chosen = np.eye(len(self.output_bias), dtype=np.float32)[outputs]
        slopes = self._slopes(self.forward(inputs).hidden, chosen) * self.unit * inputs.strength[:, None]
        by_position = np.repeat(slopes, inputs.lengths, axis=0)
        added: Floats = (self.incoming.take(inputs.active, axis=0) * by_position).sum(axis=2)
        return added

    def packed(self) -> "Network":
        """Rounds the input weights to a byte each."""
        unit = np.maximum(np.abs(self.incoming).max(axis=0), 1e-6) / 127
        return replace(self, incoming=np.rint(self.incoming / unit).astype(np.int8), unit=unit * self.unit)

    def _slopes(self, hidden: Floats, errors: Floats) -> Floats:
        at_hidden = (errors[:, None, :] * self.outgoing).sum(axis=2) * hidden * (1 - hidden)
        return np.hstack([at_hidden, errors]) if self.direct else at_hidden
