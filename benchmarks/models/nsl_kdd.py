"""Compares detector sets and other anomaly detectors on NSL-KDD: normal rows of the 20% file, then KDDTest+."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM

from benchmarks.models.setting import print_table, shared
from benchmarks.models.variants import SEEDS, TITLES, measure, published_variants, timed
from proxywatch.models.detectors.detectors import DetectorSet, Growth, Recipe
from proxywatch.models.detectors.grid import REACH, Grid, nearest
from proxywatch.models.training.validation import figures_of, recall_at

Features = NDArray[np.floating]
Scorer = Callable[[Features], Features]

LABEL = 41


def load() -> tuple[Features, Features, NDArray[np.bool_]]:
    """Numbers become log1p, and each symbol of the normal training rows becomes a flag."""
    train, test = (
        pl.read_csv(shared(f"data/nsl-kdd/{name}.txt.gz"), has_header=False, infer_schema_length=None)
        for name in ("KDDTrain+_20Percent", "KDDTest+")
    )
    train = train.filter(pl.nth(LABEL) == "normal")
    fields = train[:, :LABEL].get_columns()
    numbers = [pl.col(field.name).log1p() for field in fields if field.dtype != pl.String]
    flags = [
        (pl.col(field.name) == symbol).alias(f"{field.name} {symbol}")
        for field in fields
        if field.dtype == pl.String
        for symbol in field.unique().sort()
    ]
    own, tested = (rows.select(*numbers, *flags).cast(pl.Float64).to_numpy(order="c") for rows in (train, test))
    return own, tested, (test[:, LABEL] != "normal").to_numpy()


def graded(own: Features, unit_box: Grid, seed: int) -> Iterator[tuple[str, Scorer]]:
    grid = Grid.fit(own)
    detectors = DetectorSet.generate(grid.place(own), Recipe(), np.random.default_rng(seed))
    yield "The default: b-v, graded by prototypes", lambda rows: detectors.strangeness(grid.place(rows))
    yield "Its prototypes alone", lambda rows: nearest(grid.place(rows), detectors.prototypes)[1]
    forest = IsolationForest(random_state=seed).fit(own)
    yield "Isolation Forest", lambda rows: -forest.score_samples(rows)
    if not seed:  # nothing in it is random
        machine = OneClassSVM(nu=0.1).fit(unit_box.place(own))
        yield "One-class SVM", lambda rows: -machine.score_samples(unit_box.place(rows))


def main() -> None:
    own, tested, attack = load()
    unit_box = Grid((own.max(axis=0) + own.min(axis=0)) / 2, (2 * REACH - 1) / np.maximum(np.ptp(own, axis=0), 1e-3))
    # In so many dimensions, spheres drawn anywhere in the space match nothing.
    variants = published_variants(bits=3, growth=Growth(centres="corners", most=1000))
    variants["v, mild, centres anywhere"] = Recipe(None, Growth(centres="anywhere", most=1000), isolated_share=0)
    rows = [[name, *measure(recipe, *map(unit_box.place, (own, tested)), attack)] for name, recipe in variants.items()]
    for name, strict in (("The default (b-v, mild)", False), ("The default with strict overlap", True)):
        rows.append(
            [name, *measure(Recipe(growth=Growth(strict=strict)), *map(Grid.fit(own).place, (own, tested)), attack)]
        )
    print_table(TITLES, rows)

    runs: dict[str, list[tuple[float, float, float]]] = {}
    for seed in SEEDS:
        for name, scorer in graded(own, unit_box, seed):
            scores, seconds = timed(scorer, tested)
            split = scores[attack], scores[~attack]
            runs.setdefault(name, []).append((recall_at(*split, 0.02), figures_of(*split).auc, seconds / len(tested)))
    rows = []
    for name, results in runs.items():
        caught, auc, seconds = np.array(results).T
        spread = f" ({caught.min():.1%} to {caught.max():.1%})" if len(caught) > 1 else ""
        rows.append([name, f"{caught.mean():.1%}{spread}", f"{auc.mean():.3f}", f"{seconds.mean() * 1e6:.1f}"])
    print_table(("Method", "Detected at 2% false alarms", "AUC", "µs a row"), rows)


if __name__ == "__main__":
    main()
