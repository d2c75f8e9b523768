"""The network as Om and Sarkar published it: one input, the address without its dots, and plain back-propagation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from proxywatch.models.network.inputs import Floats, Inputs
from proxywatch.models.network.network import Network, sigmoid

EPOCHS = 50_000

# The paper gives neither. This divisor fits its tables, and this rate lands near its errors on its 29 patterns.
DIVISOR = 255255255255
RATE = 0.0058


class Descent(NamedTuple):
    hidden: int
    epochs: int = EPOCHS
    rate: float = RATE
    momentum: float = 0.0


def encode_dotless(addresses: Sequence[str]) -> Inputs:
    """Takes IPv4 addresses only."""
    return single_input(np.array([int(address.replace(".", "")) / DIVISOR for address in addresses]))


def single_input(values: Floats) -> Inputs:
    return Inputs(np.zeros((1, len(values)), np.int32), np.ones(len(values), np.int64), values.astype(np.float32))


def descend(
    inputs: Inputs, unwanted: Floats, descent: Descent, rng: np.random.Generator, advance: Callable[[float], None]
) -> Network:
    """Minimises the squared error, summed over all the patterns, with one step an epoch."""
    size = descent.hidden
    weights = [rng.uniform(-0.5, 0.5, shape) for shape in ((1, size), size, (size, 1), 1)]
    network = Network(weights[0], np.ones(size), *weights[1:])
    steps = [np.zeros_like(layer) for layer in weights]
    for _ in range(descent.epochs):
        hidden, logits = network.forward(inputs)
        outputs = sigmoid(logits)
        _, *slopes = network.backward(inputs, hidden, (outputs - unwanted[:, None]) * outputs * (1 - outputs))
        for layer, step, slope in zip(weights, steps, slopes, strict=True):
            step[:] = descent.momentum * step - descent.rate * slope
            layer += step
        advance(1 / descent.epochs)
    return network
