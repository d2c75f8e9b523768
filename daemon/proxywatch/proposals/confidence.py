"""How sure the evidence makes us that a site is unwanted.

Each signal adds to the log-odds. The weights were fitted to simulated campuses and rounded: docs/proposals.md.
"""

import polars as pl

from proxywatch.base.times import SECOND
from proxywatch.visits.pages import LARGE_DOWNLOAD
from proxywatch.visits.site_stats import outside_clients

_delay = (pl.col("start") - pl.col("trigger_start")) / SECOND
_since_search = (pl.col("start") - pl.col("searched_at")) / SECOND
_percentile = pl.col("bpn").fill_null(0.5).clip(0.5, 0.993)
_name = (_percentile / (1 - _percentile)).log()
_is_result = pl.col("search_result") & (_since_search < 300)
_is_download = pl.col("downloaded") >= LARGE_DOWNLOAD
_resembles = pl.col("resembles")
_same_kind = (_resembles == pl.col("led_here")).fill_null(False) | (_resembles == pl.col("trigger_resembles"))

# Of one site in one window.
VISIT_SIGNALS: dict[str, tuple[pl.Expr, float]] = {
    "minutes from the trigger": ((_delay.abs() / 60).log1p(), -0.45),
    "a search result": (_is_result, 0.8),
    "a large download": (_is_download, 1.2),
    "a window opened by a model": ((pl.col("trigger_type") == "model") & ~pl.col("flagged_itself"), -1.0),
    "its own alert": (pl.col("flagged_itself"), 2.3),
    "mirrors the trigger": (pl.col("mirrors_trigger"), 1.3),
    # Set by judgement. The first is the paper's own case, which should be proposed whatever the name; the second is
    # mostly other tabs and frames, which the simulator doesn't have.
    "a large download from a search result": (_is_result & _is_download, 2.4),
    "seen only as a referer": (pl.col("inferred"), -1.5),
}

# Of the site, over all its windows.
SITE_SIGNALS: dict[str, tuple[pl.Expr, float]] = {
    "base": (pl.lit(1.0), -4.4),
    "best visit": (pl.col("best_visit"), 1.0),
    "name": (_name, 1.0),
    "name of the trigger's kind": (_same_kind & (pl.col("trigger") != pl.col("name")), 1.8),
    "mirrors a listed site": (pl.col("lookalike").is_not_null(), 2.3),
    "clients": (pl.col("clients").log(), 2.1),
    "clients outside windows": (outside_clients().log1p(), -1.3),
    "share outside windows": (1 - pl.col("inside") / pl.col("requests"), -3.3),
}


def log_odds(signals: dict[str, tuple[pl.Expr, float]]) -> pl.Expr:
    return pl.sum_horizontal(signal.cast(pl.Float64).fill_null(0) * weight for signal, weight in signals.values())


def confidence() -> pl.Expr:
    return (1 / (1 + (-log_odds(SITE_SIGNALS)).exp())).clip(0, 0.999).round(3)
