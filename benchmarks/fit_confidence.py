"""Fits the weights in proposals/weights.json to real browsing and simulated campuses together.

python -m benchmarks.fit_confidence [--write]
"""

import json
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import polars as pl
from sklearn.linear_model import LogisticRegression

from benchmarks.campuses import BUILD, PROXYWATCH, SHARED, campus, logs_of, need_shared, write_config
from proxywatch.config.load import load_config
from proxywatch.engine.criteria import Criteria
from proxywatch.names.coverage import with_parents
from proxywatch.proposals.confidence import SIGNALS, WEIGHTS_FILE, is_by_finding, probability, signals
from proxywatch.proposals.ranking import Ranker
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay

# Other seeds and splits than benchmarks/proposals.py scores, and varied habits.
CAMPUSES = (
    ({"seed": 11}, {}),
    ({"seed": 12, "format": "squid", "persistence": 0.65, "mirrors": 0.2}, {"trained": False}),
    ({"seed": 13, "https": 0.5, "evaders": 0.1, "listed": 0.5}, {"social": True}),
    ({"seed": 14, "format": "squid", "nat": 4}, {}),
)
SPLIT = 1
# The trace has a fifth as many unwanted sites as the campuses, and is to count about as much.
REAL_WEIGHT = 4
# A wrong proposal costs more than a missed one. What follows a refusal is only simulated, so caution counts more there.
ORDINARY_WEIGHTS = {"real": 1.15, "simulated": 1.35}
ROUNDS = 4
PUBLIC_LISTS = {"piracy": "warez", "gambling": "gambling", "adult": "adult", "proxy": "vpn", "games": "games"}


class Ranking(NamedTuple):
    """What one ranking was given, and the truth."""

    data: str
    config: Path
    evidence: pl.DataFrame
    sites: pl.DataFrame
    history_start: int
    unwanted: set[str]
    unscored: set[str]


def replayed(config: Path, logs: list[Path]) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    with patch.object(Ranker, "propose", autospec=True, return_value=[]) as spy:
        replay(load_config(config), logs)
    ranker, evidence, sites, _ = spy.call_args.args
    return evidence, sites, ranker.history_start


def train(config: Path, log: Path) -> None:
    subprocess.run([PROXYWATCH, "train", "--config", config, log], check=True, capture_output=True)


def of_campus(work: Path, folder: Path, trained: bool = True, social: bool = False) -> Iterator[Ranking]:
    def sites_in(name: str, kind: str | None = None) -> set[str]:
        rows = map(json.loads, (folder / name).read_text().splitlines())
        return {row["site"] for row in rows if row.get("kind") == kind}

    logs = logs_of(folder)
    config = write_config(work, logs[0], folder, blocklists=[str(folder / "blocklist/*.txt"), "*.txt"])
    if social:
        (work / "social.txt").write_text("\n".join(sites_in("opened.jsonl")))
    if trained:
        train(config, logs[0])
    # The odd uploads are the simulator's own invention, and no weight should rest on them.
    truth = sites_in("truth.jsonl", "unlisted"), sites_in("truth.jsonl", "anomaly")
    yield Ranking(folder.name, config, *replayed(config, logs), *truth)


def of_browsing(work: Path, side: int) -> Iterator[Ranking]:
    """Lists half of the unwanted sites, beside public lists without any site of the trace, and ranks each month."""
    labels = dict(map(str.split, (SHARED / "browsing/labels.tsv").read_text().splitlines()))
    visits = pl.read_csv(
        SHARED / "browsing/visits.tsv.gz", separator="\t", has_header=False, new_columns=["at", "user", "host"]
    )
    seen = {name for host in visits["host"].unique() for name in with_parents(host)}
    unwanted = {site for site, label in labels.items() if label in PUBLIC_LISTS}
    listed = {site for site in unwanted if zlib.crc32(f"{site}{SPLIT}".encode()) >> 8 & 1 == side}
    source = {"path": "*.log", "logformat": "%ts.%03tu %>a %ru"}
    config = write_config(work, work, work, sources=[source], blocklists=["*.txt"])
    for category, name in PUBLIC_LISTS.items():
        public = set((SHARED / f"data/starter/unwanted/{name}.txt").read_text().split()) - seen
        (work / f"{category}.txt").write_text(
            "\n".join(sorted(public | {one for one in listed if labels[one] == category}))
        )
    lines = visits.select(
        line=pl.format("{}.000 10.0.0.{} http://{}/", "at", pl.col("user") + 1, "host"),
        month=(pl.col("at") - pl.col("at").first()) // (28 * 86_400),
    )
    for (month,), own in lines.group_by("month", maintain_order=True):
        (log := work / f"{month}.log").write_text("\n".join(own["line"]) + "\n")
        if not month:
            train(config, log)
        yield Ranking(
            f"browsing-{side}", config, *replayed(config, [log]), unwanted - listed, set(labels) - (unwanted - listed)
        )


def rankings() -> list[Ranking]:
    shutil.rmtree(work := BUILD / "fit", ignore_errors=True)
    found = [one for side in (0, 1) for one in of_browsing(work / f"browsing-{side}", side)]
    for number, (options, how) in enumerate(CAMPUSES):
        found += of_campus(work / f"campus-{number}", campus(**options), **how)
    return found


def labelled_visits(number: int, ranking: Ranking) -> pl.DataFrame:
    criteria = Criteria.load(load_config(ranking.config))
    ranker = Ranker(criteria.lists, criteria.model, criteria.help_sites, [], ranking.history_start)
    visits = ranker.describe(ranking.evidence, ranking.sites, {})

    def among(sites: set[str]) -> pl.Expr:
        return pl.col("name").is_in([name for name in set(visits["name"]) if sites.intersection(with_parents(name))])

    # The trace's labels say nothing of tenants.
    return visits.filter(~among(ranking.unscored), ~pl.col("tenant"), ~is_by_finding()).with_columns(
        ranking=number, data=pl.lit(ranking.data), unwanted=among(ranking.unwanted)
    )


def fit(found: list[Ranking]) -> dict[str, float]:
    """A site stands or falls with its most telling visit, and the weights say which that is: so it takes rounds."""
    visits = pl.concat(labelled_visits(*one) for one in enumerate(found)).sort("data", "name", "start", "person")
    # A site of the trace is ranked in several months, and counts once.
    months = pl.col("ranking").n_unique().over("data", "name")
    is_real = pl.col("data").str.starts_with("browsing")
    caution = (
        pl.when("unwanted")
        .then(1)
        .when(is_real)
        .then(ORDINARY_WEIGHTS["real"])
        .otherwise(ORDINARY_WEIGHTS["simulated"])
    )
    visits = visits.with_columns(counts=caution * pl.when(is_real).then(REAL_WEIGHT / months).otherwise(1))
    weights = dict.fromkeys(SIGNALS, 0.0) | {"seconds from the trigger": -1.0}
    for _ in range(ROUNDS):
        best = visits.sort(probability(weights), descending=True, maintain_order=True)
        best = best.unique(["ranking", "site"], keep="first", maintain_order=True)
        model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        model.fit(best.with_columns(signals())[list(SIGNALS)].to_numpy(), best["unwanted"], best["counts"])
        weights = dict(zip(SIGNALS, model.coef_[0].round(2).tolist(), strict=True))
    return weights


def main() -> None:
    need_shared()
    silence_logging()
    print(text := json.dumps(fit(rankings()), indent=2))
    if "--write" in sys.argv:
        WEIGHTS_FILE.write_text(text + "\n")


if __name__ == "__main__":
    main()
