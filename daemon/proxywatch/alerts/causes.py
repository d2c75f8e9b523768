"""What raises an alert. A visit that any cause holds for is a hit, and alerts unless a rule in holds.py says no."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR, Alert, Scores, alert_id
from proxywatch.alerts.behaviour.finding import Finding
from proxywatch.alerts.hit import Chosen, Hit
from proxywatch.base.frames import rows_at, rows_or_nulls, where
from proxywatch.config.schema import Thresholds
from proxywatch.lists.kinds import GRAVE_KINDS
from proxywatch.models.detectors.features import is_upload
from proxywatch.models.model import Model
from proxywatch.names.sites import is_front_door
from proxywatch.visits.pages import WITHIN

# The first visit to a destination, with its scores.
NEW_DESTINATION = pl.Schema(
    {
        "row": pl.UInt32(),  # of the visit
        "is_new_host": pl.Boolean(),  # or else a known host has moved to another address; null for a known address
        "bpn": pl.Float64(),
        "resembles": pl.String(),  # the category that the network takes it for
        "detectors": pl.Float64(),
    }
)


class Cause(NamedTuple):
    title: str  # for people
    # Over a NAMED_VISIT and its NEW_DESTINATION, if it is one. None where no single visit can tell.
    applies: Callable[[Thresholds], pl.Expr] | None = None
    reasons: Callable[[pl.DataFrame, Model], list[str]] | None = None  # a model's, one for each hit


def _is_upload_to_address() -> pl.Expr:
    return pl.col("host").is_null() & is_upload()


def _is_odd_request(thresholds: Thresholds) -> pl.Expr:
    """Little that is ordinary uploads to a bare address, so that need be only a tenth as rare."""
    rarity = (1 - thresholds.detectors) * pl.when(_is_upload_to_address()).then(10).otherwise(1)
    return ~pl.col("listed") & (1 - pl.col("detectors") <= rarity)


# By the name in an alert's `detected_by`, which is also that of the hit's column.
CAUSES = {
    "blocklist": Cause("a blocklist", lambda _: pl.col("listed")),
    "bpn": Cause(
        "the network",
        lambda thresholds: ~pl.col("listed") & (pl.col("bpn") >= thresholds.bpn),
        lambda hits, model: model.name_reasons(hits),
    ),
    "detectors": Cause("the detector set", _is_odd_request, lambda hits, model: model.request_reasons(hits)),
    BEHAVIOUR: Cause("what the machine did over time"),
}


_SEEMS = {
    "advert": "an advert or a tracker",
    "part": "probably only part of another page",
    "retry": "probably retried by a program",
}


def find_hits(visits: pl.DataFrame, new: pl.DataFrame, model: Model, thresholds: Thresholds) -> pl.DataFrame:
    """Returns the VISITs that a cause holds for, with the columns of NEW_DESTINATION and `by_` each cause."""
    # An address may serve many sites, so having seen it before says nothing of the next upload.
    again = where(visits["row", "host", "tunnel", "uploaded", "downloaded"], _is_upload_to_address())["row"]
    if len(again := again.filter(~again.is_in(new["row"].implode()))):
        scores = model.score_requests(rows_at(visits, again))
        new = pl.concat([new, pl.DataFrame([again, scores]).with_columns(is_new_host=None)], how="diagonal_relaxed")
    places = np.full(len(visits), -1)
    places[new["row"]] = np.arange(len(new))
    rows = np.flatnonzero(visits["listed"].to_numpy() | (places >= 0))
    scored = rows_at(visits, rows).hstack(rows_or_nulls(new.drop("row"), places[rows]))
    flags = {f"by_{name}": one.applies(thresholds).fill_null(False) for name, one in CAUSES.items() if one.applies}
    return where(scored.with_columns_seq(**flags), pl.any_horizontal(*flags))


def as_hits(visits: pl.DataFrame) -> pl.DataFrame:
    """Takes what `find_hits` gave, as NAMED_VISITs, and gives the columns of a `Hit`."""
    listed, host = pl.col("listed"), pl.col("host")
    got_through = pl.col("allowed") | ((pl.col("page_hint") == WITHIN) & ~pl.col("refused"))
    severity = pl.when(listed & got_through).then(pl.lit("high")).when("allowed").then(pl.lit("medium"))
    return visits.with_columns_seq(
        pl.col("time").to_physical(),
        severity=severity.otherwise(pl.lit("info")),
        # A model scores the destination itself, whatever its referer.
        site=pl.when(listed).then("site").otherwise("own_site"),
        at_front_door=(is_front_door(host, pl.col("site")) | is_front_door(host, pl.col("listed_as"))).fill_null(True),
    )


def as_alerts(
    chosen: list[Chosen | Finding], hits: pl.DataFrame, model: Model, scores_of: Callable[[int], Scores]
) -> list[Alert]:
    """`hits` are those in hand, which are all that a model can have flagged. `scores_of` takes a destination's id."""
    flagged = where(hits, hits["row"].is_in([hit.row for hit in by_models(chosen)]))
    causes: dict[int, dict[str, str]] = defaultdict(dict)
    for name, cause in CAUSES.items():
        if cause.reasons and len(own := where(flagged, flagged[f"by_{name}"])):
            for row, reason in zip(own["row"], cause.reasons(own, model), strict=True):
                causes[row][name] = reason
    return [
        one.as_alert()
        if isinstance(one, Finding)
        else _as_alert(one, {"blocklist": _listing(one.hit)} if one.hit.listed else causes[one.hit.row], scores_of)
        for one in chosen
    ]


def by_models(chosen: list[Chosen | Finding]) -> list[Hit]:
    return [one.hit for one in chosen if isinstance(one, Chosen) and not one.hit.listed]


def _as_alert(chosen: Chosen, reasons: dict[str, str], scores_of: Callable[[int], Scores]) -> Alert:
    hit = chosen.hit
    inferred = hit.inferred and hit.listed
    host = hit.referer_host if inferred else hit.host
    same = "time", "source", "client", "user", "ip", "site", "outcome", "severity", "listed_as", "kind"
    return Alert(
        **{name: getattr(hit, name) for name in same},
        id=alert_id(hit.time, hit.machine, hit.user, host, hit.ip, hit.outcome),
        host=host,
        inferred=inferred,
        urgent=hit.kind in GRAVE_KINDS and hit.severity == "high",
        detected_by=tuple(reasons),
        scores=scores_of(hit.destination),
        category=hit.resembles if "bpn" in reasons else hit.category,
        count=chosen.hits,
        reason="; ".join([*reasons.values(), *_remarks(chosen)]),
    )


def _listing(hit: Hit) -> str:
    return f"{hit.listed_as} is on the {hit.category} blocklist and {_fate(hit)}"


def _remarks(chosen: Chosen) -> Iterator[str]:
    hit = chosen.hit
    if not hit.listed:
        yield "first visit by anyone" if hit.is_new_host else "the address has been used before"
        if not hit.allowed:
            yield f"it {_fate(hit)}"
    elif hit.inferred:
        yield f"seen as the referer of a request to {hit.ip}"
    if chosen.seems:
        yield _SEEMS[chosen.seems] + ("" if hit.kind in GRAVE_KINDS else ", so reported once a day")
    if chosen.hits > 1:
        yield f"{chosen.hits:,} requests since the last alert"


def _fate(hit: Hit) -> str:
    if hit.severity == "high":
        return "got through"
    return "was refused by the proxy" if hit.outcome == "denied" else "was asked for, with nothing served yet"
