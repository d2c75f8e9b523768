"""Measures the time and memory of `train`, and the speed of scoring. Writes about 2 GB to the temporary folder."""

import json
import multiprocessing
import os
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.campuses import PROXYWATCH, campus, logs_of, need_shared
from benchmarks.models.setting import print_table
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.models.model import Model
from proxywatch.models.training.traffic import summarise_traffic
from proxywatch.tail.finished import read_finished

DAYS = 30
LISTED = 5_000_000
LISTS = 10


def requests_in(logs: list[Path]) -> Iterator[pl.DataFrame]:
    return (chunk.parsed.requests for log in logs for chunk in read_finished(log, parser_for(LogOptions())))


def train(folder: Path, logs: str, blocklists: list[str]) -> list[str]:
    config = folder / "proxywatch.yaml"
    config.write_text(json.dumps({"sources": [{"path": logs}], "blocklists": blocklists}))
    started = time.monotonic()
    child = subprocess.Popen([PROXYWATCH, "train", "--force", "--config", config], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("train failed")
    return [
        f"{time.monotonic() - started:.1f}",
        f"{usage.ru_utime + usage.ru_stime:.1f}",
        f"{usage.ru_maxrss / 1024:.0f}",
    ]


def write_month(day: Path, folder: Path) -> None:
    """Repeats a Squid day with every .com site renamed each time: far more new destinations than a real month has."""
    folder.mkdir()
    lines = pl.Series(day.read_text().splitlines()).str.splitn(".", 2).struct.unnest()
    for number in range(DAYS):
        seconds = pl.nth(0).cast(pl.Int64) + int(timedelta(days=number).total_seconds())
        renamed = pl.nth(1).str.replace(r"\.com([:/])", f"{number}.com$1")
        dated = lines.select(pl.format("{}.{}", seconds, renamed))
        dated.write_csv(folder / f"{number:02}.log", include_header=False, quote_style="never")


def write_lists(folder: Path) -> None:
    folder.mkdir()
    for number in range(LISTS):
        letters = np.random.default_rng(number).integers(ord("a"), ord("z") + 1, (LISTED // LISTS, 19), np.uint8)
        letters[:, -5:] = list(b".net\n")
        (folder / f"category{number}.txt").write_bytes(letters.tobytes())


def speeds(path: Path, firsts: pl.DataFrame) -> Iterator[list[str]]:
    def best(work: Callable[[Any], object], inputs: Iterable[object]) -> float:
        return min(timeit.timeit(partial(work, each), timer=time.process_time, number=1) for each in inputs)

    model = Model.load(path)
    yield ["load", f"{best(Model.load, [path] * 10) * 1e3:.0f}", ""]
    for call in (model.score_destinations, model.score_requests, model.name_reasons, model.request_reasons):
        # Each run has rows of its own, since the network remembers the names that it has read.
        one, many = best(call, firsts.head(20).iter_slices(1)), best(call, firsts.tail(8000).iter_slices(1000))
        yield [f"`{call.__name__}`", f"{one * 1e3:.2f}", f"{many * 1e3:.1f}"]


def main() -> None:
    need_shared()
    simulated = campus(format="squid", seed=11)
    day, listed = logs_of(simulated)[0], str(simulated / "blocklist/*.txt")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak of memory starts at its parent's, so this process must stay small.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write_month, (day, folder / "month"))
            pool.apply(write_lists, (folder / "large",))
        runs = {
            f"A month and {LISTED:,} listed names": ("month/*.log", [listed, "large/*.txt"]),
            "A month": ("month/*.log", [listed]),
            "A campus day": (str(day), [listed]),
        }
        rows = [[title, *train(folder, *run)] for title, run in runs.items()]
        print_table(("Training on (simulated)", "Seconds", "CPU seconds", "Peak MB"), rows)
        firsts = summarise_traffic(requests_in([day]), seed=0).firsts
        print_table(("Call", "ms for one row", "µs a row, of 1,000"), speeds(folder / "state/model.npz", firsts))


if __name__ == "__main__":
    main()
