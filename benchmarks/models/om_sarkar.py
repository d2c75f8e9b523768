"""Reproduces Table 5 and Figure 1 of Om and Sarkar (2010) from their Tables 3 and 4. Takes about a minute."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.models.setting import PICTURES, print_table
from proxywatch.models.network.dotless import Descent, descend, encode_dotless, single_input
from proxywatch.models.network.inputs import Floats, Inputs
from proxywatch.models.network.network import Network, sigmoid

PUBLISHED_ERRORS = {2: 0.026315, 5: 0.024311, 10: 0.023302}


def patterns(name: str) -> tuple[Inputs, Floats]:
    values, invalid = np.loadtxt(Path(__file__).with_name("tables") / name, delimiter=",", skiprows=1, unpack=True)
    return single_input(values), invalid


def outputs(network: Network, inputs: Inputs) -> Floats:
    return sigmoid(network.forward(inputs).logits[:, 0])


def draw(wanted: Floats, by_hidden: dict[int, Floats]) -> None:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes, numbers = figure.subplots(), np.arange(1, len(wanted) + 1)
    axes.bar(numbers, wanted, color="0.87", label="unwanted, by Table 4")
    for (hidden, values), marker in zip(by_hidden.items(), "ox+", strict=True):
        axes.plot(numbers, values, marker, fillstyle="none", label=f"{hidden} hidden units")
    axes.set(xlabel="test pattern", ylabel="output (1 is unwanted)", xticks=numbers)
    axes.legend(loc="center left")
    figure.savefig(PICTURES / "om-sarkar-figure-1.png", dpi=100)


def main() -> None:
    (train, train_wanted), (test, test_wanted) = patterns("table3-train.csv"), patterns("table4-test.csv")
    octets = np.random.default_rng(0).integers(256, size=(100_000, 4))
    anywhere = encode_dotless([".".join(map(str, address)) for address in octets])
    rows, drawn = [], {}
    for descent in [*map(Descent, PUBLISHED_ERRORS), Descent(10, rate=0.02, momentum=0.9)]:
        network = descend(train, train_wanted, descent, np.random.default_rng(0), lambda share: None)
        tested = outputs(network, test)
        drawn.setdefault(descent.hidden, tested)
        rows.append(
            (
                descent.hidden,
                f"{descent.rate}, {descent.momentum}",
                PUBLISHED_ERRORS[descent.hidden],
                f"{np.sqrt(np.mean((outputs(network, train) - train_wanted) ** 2)):.6f}",
                f"{np.sum((tested > 0.5) == test_wanted)} of {len(tested)}",
                f"{np.mean(outputs(network, anywhere) > 0.5):.0%}",
            )
        )
    titles = "Hidden units", "Rate, momentum", "Published RMS error", "Ours", "Test patterns right", "IPv4 flagged"
    print_table(titles, rows)
    draw(test_wanted, drawn)


if __name__ == "__main__":
    main()
