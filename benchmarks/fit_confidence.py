"""Fits the weights in proposals/confidence.py to simulated campuses, and checks the calibration of the current ones.

python -m benchmarks.fit_confidence [--check]
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from benchmarks.campuses import BUILD, PROXYWATCH, campus, logs_of, need_shared, write_config
from proxywatch.config.load import load_config
from proxywatch.proposals import ranking
from proxywatch.proposals.confidence import SITE_SIGNALS, VISIT_SIGNALS
from proxywatch.proposals.ranking import weigh_visits
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay

# Other seeds than benchmarks/proposals.py scores, and varied habits.
TO_FIT = (
    {"seed": 11},
    {"seed": 12, "format": "squid", "persistence": 0.65, "mirrors": 0.2},
    {"seed": 13, "https": 0.5, "evaders": 0.1, "listed": 0.5},
    {"seed": 14, "format": "squid", "clients": 1200, "days": 2, "mirrors": 0.3},
)
TO_CHECK = ({"seed": 4, "format": "tmg"}, {"seed": 5, "format": "squid"}, {"seed": 6, "format": "tmg"})


def candidates(folder: Path, trained: bool) -> pl.DataFrame:
    """Returns a row for each site ranked: its signals, those of its best visit, its confidence and the truth."""
    work, logs = BUILD / "fit", logs_of(folder)
    shutil.rmtree(work, ignore_errors=True)
    config = write_config(work, logs[0], folder)
    if trained:
        subprocess.run([PROXYWATCH, "train", "--config", config], check=True, capture_output=True)
    with patch.object(ranking, "rank", wraps=ranking.rank) as spy:
        replay(load_config(config), logs)
    evidence, ranked = spy.call_args.args[0], ranking.rank(*spy.call_args.args)
    visits = weigh_visits(evidence.join(ranked.select("site", "name"), "site"))
    best = visits.sort("weight").unique("site", keep="last").with_columns(**_signals(VISIT_SIGNALS))
    unwanted = [json.loads(line)["site"] for line in (folder / "truth.jsonl").read_text().splitlines()]
    ranked = ranked.with_columns(unwanted=pl.col("name").is_in(unwanted)).with_columns(**_signals(SITE_SIGNALS))
    return ranked.select("site", "confidence", "unwanted", *SITE_SIGNALS).join(best["site", *VISIT_SIGNALS], "site")


def _signals(table: dict[str, tuple[pl.Expr, float]]) -> dict[str, pl.Expr]:
    return {name: signal.cast(pl.Float64).fill_null(0) for name, (signal, _) in table.items()}


def main() -> None:
    need_shared()
    silence_logging()
    check = "--check" in sys.argv
    rows = pl.concat(
        candidates(campus(**options), trained)
        for options in (TO_CHECK if check else TO_FIT)
        for trained in (True, False)
    )
    if not check:
        current = {name: weight for name, (_, weight) in (VISIT_SIGNALS | SITE_SIGNALS).items() if name != "best visit"}
        model = LogisticRegression(C=10, fit_intercept=False, max_iter=2000).fit(rows[list(current)], rows["unwanted"])
        for (name, weight), fitted in zip(current.items(), model.coef_[0], strict=True):
            print(f"{name:42}{weight:6.1f} now {fitted:6.2f} fitted")
    for low in np.arange(0.25, 1, 0.1):
        band = rows.filter(pl.col("confidence").is_between(low, low + 0.1, "left"))["unwanted"]
        print(f"confidence {low:.2f} to {min(low + 0.1, 1):.2f}: {band.sum()} of {len(band)} right")


if __name__ == "__main__":
    main()
