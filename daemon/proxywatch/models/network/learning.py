"""How the default network learns: cross-entropy, small batches, and a step size for every weight (AdaGrad).

Class 0 is ordinary and has no output: its logit is fixed at zero. The sizes of the classes are added to the logits
only while learning, so an output is a log likelihood ratio, and a large category gains nothing by being large.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from proxywatch.models.network.inputs import UNUSED, Floats, Inputs, Integers
from proxywatch.models.network.network import Network

HIDDEN = 4

_BATCH = 256
_LEAST_STEPS = 60
_DENSE_RATE = 0.05
# These keep an input that was seen once from taking a full step, or from seeming lopsided.
_DAMPING = 1.0
_SMOOTHING = 0.5
_LEAST_PACE = 0.15
_HIDDEN_PACE = 0.5


@dataclass(frozen=True)
class Regime:
    epochs: int
    rate: float
    decay: float  # at each use of a weight, so that common inputs leave something for rare ones to explain
    dropout: float  # the share of positions dropped at each step, so that no name is learnt by heart


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    classes: Integers
    weights: Floats


def blank_network(input_count: int, hidden: int, outputs: int, rng: np.random.Generator) -> Network:
    """Input weights start at zero, so that an input never seen says nothing. The other weights break the symmetry."""
    return Network(
        incoming=np.zeros((input_count, hidden + outputs), np.float32),
        unit=np.ones(hidden + outputs, np.float32),
        hidden_bias=np.linspace(-1.5, 1.5, hidden, dtype=np.float32),
        outgoing=rng.choice(np.array([-1, 1], np.float32), (hidden, outputs)),
        output_bias=np.zeros(outputs, np.float32),
    )


def learn(
    network: Network, examples: Examples, regime: Regime, rng: np.random.Generator, advance: Callable[[float], None]
) -> Network:
    """Changes `network` in place, and returns it packed. `advance` is told each share of the work as it is done."""
    incoming = network.incoming.astype(np.float32, copy=False)
    start, squares = incoming.copy(), np.full_like(incoming, _DAMPING)
    dense = (network.hidden_bias, network.outgoing, network.output_bias)
    dense_squares = [np.ones_like(weights) for weights in dense]
    sizes = np.bincount(examples.classes, examples.weights, len(network.output_bias) + 1)
    paces = _paces(network, examples)
    with np.errstate(divide="ignore"):
        priors = np.log(sizes[1:] / sizes[0]).astype(np.float32)

    count = len(examples.classes)
    batches = -(-count // _BATCH)
    epochs = max(regime.epochs, _LEAST_STEPS // batches)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(count), batches):
            inputs = _thinned(examples.inputs.take(rows), regime.dropout, rng)
            hidden, logits = network.forward(inputs)
            errors = _errors(logits + priors, examples.classes[rows]) * examples.weights[rows, None]
            used, slope, *dense_slopes = network.backward(inputs, hidden, errors)

            pace, weights = paces.take(used, axis=0), incoming.take(used, axis=0)
            slope *= pace
            squares[used] = summed = squares.take(used, axis=0) + slope * slope
            drift = weights - start.take(used, axis=0)
            incoming[used] = weights - regime.decay * drift - regime.rate * pace * slope / np.sqrt(summed)
            for layer, layer_squares, layer_slope in zip(dense, dense_squares, dense_slopes, strict=True):
                layer_squares += layer_slope * layer_slope
                layer -= _DENSE_RATE * layer_slope / np.sqrt(layer_squares)
            advance(1 / epochs / batches)
    return network.packed()


def _thinned(inputs: Inputs, dropout: float, rng: np.random.Generator) -> Inputs:
    dropped = rng.random(inputs.active.shape[1]) < dropout
    return Inputs(np.where(dropped, UNUSED, inputs.active), inputs.lengths, inputs.strength / (1 - dropout))


def _errors(logits: Floats, classes: Integers) -> Floats:
    """The slope of the softmax cross-entropy."""
    total = np.logaddexp.reduce(logits, axis=1, initial=0, keepdims=True)
    errors: Floats = np.exp(logits - total) - (classes[:, None] == np.arange(1, logits.shape[1] + 1))
    return errors


def _paces(network: Network, examples: Examples) -> Floats:
    """An input learns faster the more lopsided its counts are between a category and the ordinary (as in NB-SVM)."""

    def counts(wanted: int) -> Floats:
        rows = np.flatnonzero(examples.classes == wanted)
        inputs = examples.inputs.take(rows)
        weights = np.repeat(examples.weights[rows], inputs.lengths)
        totals = np.bincount(inputs.active.ravel(), np.tile(weights, len(inputs.active)), len(network.incoming))
        return totals.astype(np.float32)

    paces = np.zeros(network.incoming.shape, np.float32)
    paces[:, : network.hidden] = _HIDDEN_PACE
    ordinary = counts(0)
    for category in np.unique(examples.classes[examples.classes > 0]):
        seen = counts(int(category))
        expected = ordinary * seen.sum() / ordinary.sum()
        lopsided = np.abs(np.log((seen + _SMOOTHING) / (expected + _SMOOTHING)))
        paces[:, network.hidden + category - 1] = lopsided + _LEAST_PACE
    paces[UNUSED] = 0
    return paces
