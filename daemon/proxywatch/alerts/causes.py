"""What raises an alert. A visit that any cause holds for is a hit, and alerts unless a rule in holds.py says no."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from proxywatch.alerts.alert import Alert, Scores
from proxywatch.base.frames import rows_at, rows_or_nulls, where
from proxywatch.config.schema import Thresholds
from proxywatch.models.model import Model
from proxywatch.visits.pages import WITHIN

# The first visit to a destination, with its scores.
NEW_DESTINATION = pl.Schema(
    {
        "row": pl.UInt32(),  # of the visit
        "is_new_host": pl.Boolean(),  # or else a known host has moved to another address
        "bpn": pl.Float64(),
        "resembles": pl.String(),  # the category that the network takes it for
        "detectors": pl.Float64(),
    }
)


class Cause(NamedTuple):
    title: str  # for people
    applies: Callable[[Thresholds], pl.Expr]  # over a NAMED_VISIT and its NEW_DESTINATION, if it is one
    reasons: Callable[[pl.DataFrame, Model], list[str]]  # one for each hit


def _scores_high(score: str) -> Callable[[Thresholds], pl.Expr]:
    return lambda thresholds: ~pl.col("listed") & (pl.col(score) >= getattr(thresholds, score))


def _list_reasons(hits: pl.DataFrame, _: Model) -> list[str]:
    columns = hits["listed_as", "category", "severity", "outcome"].iter_rows()
    return [f"{entry} is on the {category} blocklist and {_fate(*fate)}" for entry, category, *fate in columns]


# By the name in an alert's `detected_by`, which is also that of the hit's column.
CAUSES = {
    "blocklist": Cause("a blocklist", lambda _: pl.col("listed"), _list_reasons),
    "bpn": Cause("the network", _scores_high("bpn"), lambda hits, model: model.name_reasons(hits)),
    "detectors": Cause("the detector set", _scores_high("detectors"), lambda hits, model: model.request_reasons(hits)),
}


def find_hits(visits: pl.DataFrame, new: pl.DataFrame, thresholds: Thresholds) -> pl.DataFrame:
    """Returns the VISITs that a cause holds for, with the columns of NEW_DESTINATION and `by_` each cause."""
    places = np.full(len(visits), -1)
    places[new["row"]] = np.arange(len(new))
    rows = np.flatnonzero(visits["listed"].to_numpy() | (places >= 0))
    scored = rows_at(visits, rows).hstack(rows_or_nulls(new.drop("row"), places[rows]))
    flags = {f"by_{name}": cause.applies(thresholds).fill_null(False) for name, cause in CAUSES.items()}
    return where(scored.with_columns_seq(**flags), pl.any_horizontal(*flags))


def with_severity(hits: pl.DataFrame) -> pl.DataFrame:
    listed = pl.col("listed")
    got_through = pl.col("allowed") | ((pl.col("page_hint") == WITHIN) & ~pl.col("refused"))
    severity = pl.when(listed & got_through).then(pl.lit("high")).when("allowed").then(pl.lit("medium"))
    # A model scores the destination itself, whatever its referer.
    return hits.with_columns_seq(
        severity=severity.otherwise(pl.lit("info")), site=pl.when(listed).then("site").otherwise("own_site")
    )


def as_alerts(hits: pl.DataFrame, model: Model, scores_of: Callable[[int], Scores]) -> list[Alert]:
    """`scores_of` takes a destination's id."""
    by_cause = {name: where(hits, hits[f"by_{name}"]) for name in CAUSES}
    reasons = {name: iter(CAUSES[name].reasons(own, model)) for name, own in by_cause.items() if len(own)}
    alerts = []
    for hit in hits.with_columns_seq(pl.col("time").to_physical()).iter_rows(named=True):
        causes, inferred = tuple(name for name in CAUSES if hit[f"by_{name}"]), hit["inferred"] and hit["listed"]
        alerts.append(
            Alert(
                **{key: hit[key] for key in ("time", "start", "client", "user", "ip", "site", "outcome", "severity")},
                host=hit["referer_host" if inferred else "host"],
                detected_by=causes,
                scores=scores_of(hit["destination"]),
                category=hit["resembles"] if hit["by_bpn"] else hit["category"],
                reason="; ".join([*(next(reasons[name]) for name in causes), *_remarks(hit)]),
                inferred=inferred,
            )
        )
    return alerts


def _remarks(hit: dict[str, Any]) -> Iterator[str]:
    if not hit["listed"]:
        yield "first visit by anyone"
        if not hit["allowed"]:
            yield f"it {_fate('info', hit['outcome'])}"
    elif hit["inferred"]:
        yield f"seen as the referer of a request to {hit['ip']}"
    if hit["daily"]:
        yield "part of other pages or retried by a program, so reported once a day"


def _fate(severity: str, outcome: str) -> str:
    if severity == "high":
        return "got through"
    return "was refused by the proxy" if outcome == "denied" else "could not be reached"
