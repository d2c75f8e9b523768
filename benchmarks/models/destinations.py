"""Tests the network on real destinations whose brands it never saw, beside other methods. Takes a few minutes."""

import json
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.campuses import PROXYWATCH
from benchmarks.models.setting import print_table, shared
from proxywatch.lists.files import read_list
from proxywatch.models.model import Model
from proxywatch.models.network.dotless import Descent
from proxywatch.models.training import networks, starter
from proxywatch.models.training.from_lists import train_from_lists
from proxywatch.models.training.labelled import FAMILY, label, with_sites
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.validation import figures_of

Scores = NDArray[np.floating]
Method = Callable[[pl.DataFrame, pl.DataFrame], Scores]

TASKS = ("piracy", "gambling", "threat")
SPLITS = (b"one", b"two", b"three")
TITLES = ("AUC", "Recall at 1% false", "at 0.1%")
ORDINARY = pl.col("category").is_null()


def load(task: str) -> pl.DataFrame:
    def table(name: str) -> pl.DataFrame:
        columns = ["host", "ip", "site"] if name.endswith(".tsv") else ["site"]
        return pl.read_csv(shared(f"data/destinations/{name}"), separator="\t", has_header=False, new_columns=columns)

    if task == "threat":
        bad, good = (
            table(f"{name}.tsv").with_columns(pl.col("host").str.strip_prefix("www.")) for name in (task, "ordinary")
        )
    else:
        pools = pl.concat(table(name).head(30_000).select("site") for name in ("ordinary.tsv", "popular.txt"))
        bad, good = (rows.select(host="site", ip=None) for rows in (table(f"{task}.txt"), pools))
    return with_sites(pl.concat([label(bad, task), label(good, None)]))


def network(train: pl.DataFrame, test: pl.DataFrame, dotless: Descent | None = None) -> Scores:
    lists = (train.filter(side).drop("site") for side in (~ORDINARY, ORDINARY))
    model = train_from_lists(*lists, TrainingOptions(dotless=dotless), datetime.now(UTC)).model
    return model.score_destinations(test)["bpn"].to_numpy()


def without_hidden_layer(train: pl.DataFrame, test: pl.DataFrame) -> Scores:
    with patch.object(networks, "HIDDEN", 0):
        return network(train, test)


def logistic_regression(train: pl.DataFrame, test: pl.DataFrame) -> Scores:
    def terms(destination: tuple[str, str | None]) -> list[str]:
        name, octets = f"^{destination[0]}$", (destination[1] or "").split(".")
        grams = [name[at : at + size] for size in range(2, 6) for at in range(len(name) - size + 1)]
        return grams + [f"@{octets[:count]}" for count in range(1, 5) if destination[1]]

    pipeline = make_pipeline(TfidfVectorizer(analyzer=terms), LogisticRegression(C=3, solver="liblinear"))
    pipeline.fit(train.select("host", "ip").rows(), train["category"].is_not_null())
    return pipeline.decision_function(test.select("host", "ip").rows())


def cells(scores: Scores, test: pl.DataFrame) -> list[float]:
    ordinary = test["category"].is_null().to_numpy()
    return list(figures_of(scores[~ordinary], scores[ordinary])[2:])


def shown(figures: list[float]) -> list[str]:
    return list(map(format, figures, (".3f", ".1%", ".1%")))


def by_command_line() -> Iterator[list[str]]:
    for task in TASKS:
        command = [sys.executable, shared("data/destinations/evaluate.py"), task, "--command", PROXYWATCH]
        yield [task, *shown(list(json.loads(subprocess.run(command, capture_output=True, check=True).stdout).values()))]


def comparisons() -> Iterator[list[str]]:
    for task in TASKS:
        rows = load(task)
        families = rows.select(FAMILY).to_series()
        splits = [pl.Series([zlib.crc32(salt + name.encode()) % 10 < 3 for name in families]) for salt in SPLITS]
        methods: dict[str, Method] = {
            "The default": network,
            "The default without its hidden layer": without_hidden_layer,
            "Logistic regression": logistic_regression,
        }
        if task == "threat":
            methods["The dotless network"] = partial(network, dotless=Descent(10))
        for name, method in methods.items():
            runs = [cells(method(rows.filter(~test), rows.filter(test)), rows.filter(test)) for test in splits]
            yield [task, name, *shown(np.mean(runs, axis=0).tolist())]


def starter_on_other_brands() -> Iterator[list[str]]:
    lists = [shared(f"data/starter/unwanted/{name}.txt") for one in starter.UNWANTED.values() for name in one.lists]
    known = with_sites(pl.concat(read_list(path).entries for path in lists)).select(FAMILY).to_series()
    for task in TASKS[:2]:
        test = load(task).filter(ORDINARY | ~FAMILY.is_in(known.implode()))
        scored = test.hstack(Model.starter().score_destinations(test).select("bpn"))
        flagged = [f"{(scored.filter(side)['bpn'] >= 0.999).mean():.2%}" for side in (~ORDINARY, ORDINARY)]
        yield [task, *shown(cells(scored["bpn"].to_numpy(), test)), *flagged]


def main() -> None:
    print_table(("Task, by evaluate.py", *TITLES), by_command_line())
    print_table(("Task", "Method", *TITLES), comparisons())
    print_table(("Starter model on", *TITLES, "Unwanted at 0.999", "Ordinary at 0.999"), starter_on_other_brands())


if __name__ == "__main__":
    main()
