"""How sure the evidence makes us that a site is unwanted.

Each signal adds to the log-odds. The weights were fitted to simulated campuses and rounded: docs/proposals.md.
"""

import polars as pl

from proxywatch.followup.recent import SECOND
from proxywatch.followup.standing import outside_clients

LARGE_DOWNLOAD = 2_000_000

_delay = (pl.col("start") - pl.col("trigger_start")) / SECOND
_percentile = pl.col("bpn").fill_null(0.5).clip(0.02, 0.9999)

# Of one site in one window.
VISIT_SIGNALS: dict[str, tuple[pl.Expr, float]] = {
    "a page": (pl.col("opened") | pl.col("inferred"), 2.0),
    "loaded other things": (pl.col("parts") >= 3, 1.0),
    "before the trigger": (_delay < 0, -1.0),
    "minutes from the trigger": ((_delay.abs() / 60).log1p(), -1.0),
    "pages in between": (pl.col("pages_between").log1p(), -0.5),
    "large download": (pl.col("downloaded") >= LARGE_DOWNLOAD, 1.5),
    "opened by a model": (pl.col("cause") == "model", -2.0),
    "mirrors the trigger": (pl.col("mirrors_trigger"), 4.0),
}

# Of the site, over all its windows.
SITE_SIGNALS: dict[str, tuple[pl.Expr, float]] = {
    "base": (pl.lit(1.0), -2.0),
    "best visit": (pl.col("best_visit"), 1.0),
    "name": ((_percentile / (1 - _percentile)).log(), 0.7),
    "mirrors a listed site": (pl.col("lookalike").is_not_null(), 2.0),
    "clients": (pl.col("clients").log(), 1.0),
    "clients outside windows": (outside_clients().log1p(), -1.0),
}


def log_odds(signals: dict[str, tuple[pl.Expr, float]]) -> pl.Expr:
    return pl.sum_horizontal(signal.cast(pl.Float64) * weight for signal, weight in signals.values())


def confidence() -> pl.Expr:
    return (1 / (1 + (-log_odds(SITE_SIGNALS)).exp())).clip(0, 0.999).round(3)
