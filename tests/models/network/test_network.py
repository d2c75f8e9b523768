from dataclasses import replace

import numpy as np
import pytest

from proxywatch.models.network.inputs import Inputs
from proxywatch.models.network.network import Network

INPUTS = Inputs(np.array([[1, 2, 3, 1, 5], [4, 4, 0, 2, 2]]), np.array([2, 3]), np.array([0.7, 0.4], np.float32))


def random_network(direct):
    rng = np.random.default_rng(0)
    columns = 3 + 2 * direct
    incoming, hidden_bias, outgoing, output_bias = (rng.normal(size=size) for size in ((6, columns), 3, (3, 2), 2))
    return Network(incoming, np.ones(columns), hidden_bias, outgoing, output_bias)


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("layer", ["incoming", "hidden_bias", "outgoing", "output_bias"])
def test_back_propagation_agrees_with_finite_differences(direct, layer):
    network, errors = random_network(direct), np.array([[1.0, -2.0], [0.5, 3.0]])
    gradient = network.backward(INPUTS, network.forward(INPUTS).hidden, errors)
    weights = getattr(network, layer)

    def loss(index, nudge):
        nudged = weights.copy()
        nudged[index] += nudge
        return (replace(network, **{layer: nudged}).forward(INPUTS).logits * errors).sum()

    measured = [(loss(index, 0.01) - loss(index, -0.01)) / 0.02 for index in np.ndindex(weights.shape)]
    assert getattr(gradient, layer).ravel() == pytest.approx(measured, abs=1e-3)


def test_packing_barely_changes_the_outputs():
    network = random_network(direct=True)
    assert network.packed().incoming.dtype == np.int8
    assert network.packed().forward(INPUTS).logits == pytest.approx(network.forward(INPUTS).logits, abs=0.05)


def test_rows_taken_from_a_batch_keep_their_inputs():
    network, order = random_network(direct=True), np.array([1, 1, 0])
    assert (network.forward(INPUTS.take(order)).logits == network.forward(INPUTS).logits[order]).all()
