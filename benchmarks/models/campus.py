"""Trains on the first day of simulated campuses, and counts what the models flag on the two days after."""

import json
import subprocess
import sys
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.campuses import PROXYWATCH, campus, logs_of, need_shared
from benchmarks.models.setting import print_table, shared
from proxywatch.base.frames import per_value
from proxywatch.lists.lists import Lists
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.models.model import Model
from proxywatch.models.training.examples import Verdicts, gather_examples
from proxywatch.models.training.labelled import sample_lists
from proxywatch.models.training.local import train_local
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.traffic import summarise_traffic
from proxywatch.tail.finished import read_finished

# Other than those on which the defaults were tuned.
SEEDS = (11, 12, 13, 14, 15)
THRESHOLD = 0.999


def requests_in(logs: list[Path], nameless: float) -> Iterator[pl.DataFrame]:
    """Hides the names of that share of the hosts, as TMG logs them for clients that resolve names themselves."""
    for requests in (chunk.parsed.requests for log in logs for chunk in read_finished(log, parser_for(LogOptions()))):
        hidden = per_value(requests["host"], lambda host: zlib.crc32(host.encode()) < nameless * 2**32, pl.Boolean)
        yield requests.with_columns(pl.when(~hidden | pl.col("ip").is_null()).then("host"))


def flagged(folder: Path, nameless: float) -> list[float]:
    """Gives the shares of ordinary new destinations that each score flags, and of the anomalies and unlisted sites."""
    logs, blocklists = logs_of(folder), sorted(folder.glob("blocklist/*.txt"))
    first_day = summarise_traffic(requests_in(logs[:1], nameless), seed=0)
    lists, starter = Lists.load(blocklists, []), Model.starter()
    examples = gather_examples(first_day, sample_lists(blocklists, 0), lists, Verdicts({}, []))
    model = train_local(examples, starter, starter, TrainingOptions(), datetime.now(UTC)).model

    firsts = summarise_traffic(requests_in(logs, 0), seed=0).firsts
    truth = pl.read_ndjson(folder / "truth.jsonl").unique("site", maintain_order=True).select("site", "kind")
    kinds = firsts.join(truth, "site", "left").select("time", "client", "ip", "kind").drop_nulls()
    new = summarise_traffic(requests_in(logs, nameless), seed=0).firsts
    new = new.filter(pl.col("time") > first_day.firsts["time"].max(), pl.col("outcome") == "allowed")
    new = new.join(kinds, ["time", "client", "ip"], "left")
    hits = new.select(
        "kind",
        bpn=model.score_destinations(new)["bpn"] >= THRESHOLD,
        detectors=model.score_requests(new) >= THRESHOLD,
    ).fill_null(False)
    ordinary = hits.filter(pl.col("kind").is_null())
    shares = (
        ordinary["bpn"],
        ordinary["detectors"],
        hits.filter(kind="anomaly")["detectors"],
        hits.filter(kind="unlisted")["bpn"],
    )
    return [float(each.to_numpy().mean()) for each in shares]


def end_to_end(folder: Path, *flags: str) -> list[float]:
    command = [sys.executable, shared("campus/evaluate.py"), folder, "--command", PROXYWATCH, *flags]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [figures["anomalies_caught"], figures["false_alerts_per_day"]]


def summary(runs: dict[str, list[list[float]]], styles: tuple[str, ...]) -> Iterator[list[str]]:
    for name, figures in runs.items():
        columns = zip(np.array(figures).T, styles, strict=True)
        yield [
            name,
            *(f"{each.mean():{style}} ({each.min():{style}} to {each.max():{style}})" for each, style in columns),
        ]


def main() -> None:
    need_shared()
    by_model: dict[str, list[list[float]]] = {}
    by_engine: dict[str, list[list[float]]] = {}
    for log_format, title in (("tmg", "TMG"), ("squid", "Squid")):
        for seed in SEEDS:
            folder = campus(format=log_format, seed=seed)
            by_model.setdefault(title, []).append(flagged(folder, 0))
            by_engine.setdefault(title, []).append(end_to_end(folder))
            if log_format == "tmg":
                by_model.setdefault("TMG, 80% of names hidden", []).append(flagged(folder, 0.8))
                by_engine.setdefault("TMG, starter model", []).append(end_to_end(folder, "--no-train"))
    titles = "Ordinary, by `bpn`", "Ordinary, by `detectors`", "Anomalies, by `detectors`", "Unlisted sites, by `bpn`"
    print_table(("New destinations flagged (simulated)", *titles), summary(by_model, (".2%", ".2%", ".0%", ".0%")))
    print_table(("Replayed (simulated)", "Anomalies caught", "False alerts a day"), summary(by_engine, (".0%", ".1f")))


if __name__ == "__main__":
    main()
