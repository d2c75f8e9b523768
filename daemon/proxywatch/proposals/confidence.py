"""How sure one visit in a window, with all that is known of its site, makes us that the site is unwanted.

Each signal adds its weight to the log-odds. `python -m benchmarks.fit_confidence --write` fits the weights.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.alerts.behaviour.calls import LINKED_TO
from proxywatch.base.times import MINUTE, SECOND
from proxywatch.visits.pages import was_page

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# The most that one event gives, with a plain name and with a suspicious one. Both are below what starts a chain.
_LEAD, _UNCONFIRMED = 0.5, 0.89

# Set by judgement: too few infections are on record to fit it.
_OF_A_FINDING = 0.7

_PROMPTLY = 5 * MINUTE
_CLASS_SIZE = 4
_MOST_EVENTS = 10

_delay = pl.col("start") - pl.col("trigger_start")
_is_own = pl.col("trigger") == pl.col("name")
_by_list_or_proxy = (pl.col("trigger_type") != "model") & ~_is_own
# So many windows follow a popular site that the proxy allows that nearly everything turns up in one.
_after_popular_site = pl.col("trigger_established") & ~pl.col("trigger_refused")
_others = (pl.col("outside_clients") & ~pl.col("inside_clients")).bitwise_count_ones()

SIGNALS: dict[str, pl.Expr] = {
    "base": pl.lit(1),
    # Past these bounds a name is merely plain, or merely blatant.
    "name resembles the lists": pl.col("like_listed").clip(-2, 3),
    "name resembles the trigger's category": pl.col("like_trigger").clip(-2, 4),
    "name is rare among ordinary ones": -(1.0005 - pl.col("bpn").fill_null(0.5)).log(),
    "name takes after the trigger's": pl.col("relation").is_not_null(),
    "mirrors a listed site": pl.col("mirrors").is_not_null(),
    "mirrors a site of the trigger's category": pl.col("mirrors_category") == pl.col("trigger_category"),
    "no trigger but its own alert": _is_own,
    "seconds from the trigger": (_delay.abs() / SECOND).log1p(),
    "the trigger is a model's alert": (pl.col("trigger_type") == "model") & ~_is_own,
    "the trigger is popular and allowed": _after_popular_site,
    "the trigger was refused": pl.col("trigger_refused"),
    "more events, after a refusal": (pl.col("events").clip(1, _MOST_EVENTS) - 1) * pl.col("trigger_refused"),
    "more than two events, for a little-known site": (pl.col("events").clip(2, _MOST_EVENTS) - 2)
    * ~pl.col("established"),
    "established": pl.col("established"),
    "people who go there only outside windows": _others.log1p(),
    "share of requests outside windows": 1 - pl.col("inside") / pl.col("site_requests"),
    "share of requests that open it": pl.col("site_opened") / pl.col("site_requests"),
    "requests in the window": pl.col("requests").log(),
    "requests that followed at once": pl.col("parts").log1p(),
}


def with_events(visits: pl.DataFrame) -> pl.DataFrame:
    """Adds how many `events` speak against each site independently: other people, on other occasions.

    A class that is refused together and sent elsewhere is one event, and more classes are no more.
    """
    was_led_there = _by_list_or_proxy & ~_after_popular_site & was_page() & _delay.is_between(0, _PROMPTLY)
    cause = pl.coalesce("trigger_brand", "trigger")
    led = visits.filter(was_led_there & ~pl.col("shared")).sort("site", cause, "trigger_start")
    is_new = (pl.struct("site", cause).rle_id().diff() != 0) | (pl.col("trigger_start").diff() > _PROMPTLY)
    led = led.with_columns(occasion=is_new.fill_null(True).cum_sum())
    led = led.with_columns(pl.col("occasion") * (pl.col("person").n_unique().over("occasion") < _CLASS_SIZE))
    events = led.group_by("site").agg(events=pl.min_horizontal(pl.col("person", "occasion").n_unique()))
    return visits.join(events, "site", "left", maintain_order="left").with_columns(pl.col("events").fill_null(1))


def signals() -> list[pl.Expr]:
    return [signal.cast(pl.Float64).fill_null(0).alias(name) for name, signal in SIGNALS.items()]


def probability(weights: Mapping[str, float]) -> pl.Expr:
    log_odds = pl.sum_horizontal(signal * weights[name] for name, signal in zip(SIGNALS, signals(), strict=True))
    return 1 / (1 + (-log_odds).exp())


def confidence() -> pl.Expr:
    is_confirmed = (pl.col("events") > 1) | pl.col("relation").is_not_null()
    is_suspicious = ((pl.col("like_listed") > 0) & ~pl.col("tenant")) | pl.col("mirrors").is_not_null()
    most = pl.when(is_confirmed).then(0.999).when(is_suspicious).then(_UNCONFIRMED).otherwise(_LEAD)
    of_finding = pl.when(pl.col("callers") & LINKED_TO > 0).then(_LEAD).otherwise(_OF_A_FINDING)
    return pl.when(is_by_finding()).then(of_finding).otherwise(probability(_fitted_weights()).clip(0, most))


def is_by_finding() -> pl.Expr:
    return pl.col("trigger_type") == BEHAVIOUR


@cache
def _fitted_weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes()))
