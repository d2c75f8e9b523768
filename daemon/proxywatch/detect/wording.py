"""Puts the chosen hits into words."""

from collections.abc import Callable

import polars as pl

from proxywatch.columns import where
from proxywatch.detect.alerts import Alert, Scores
from proxywatch.detect.model import Model


def as_alerts(hits: pl.DataFrame, model: Model, scores_of: Callable[[int], Scores]) -> list[Alert]:
    """`scores_of` takes a destination's id."""
    by_bpn, by_detectors = (where(hits, hits["by_model"] & hits[flag]) for flag in ("by_bpn", "by_detectors"))
    names = iter(model.name_reasons(by_bpn) if len(by_bpn) else ())
    shapes = iter(model.request_reasons(by_detectors) if len(by_detectors) else ())
    alerts = []
    for hit in hits.with_columns_seq(pl.col("time").to_physical()).iter_rows(named=True):
        inferred = hit["inferred"] and hit["listed"]
        if hit["listed"]:
            causes, category = ["blocklist"], hit["category"]
            reasons = [
                f"{hit['listed_as']} is on the {category} blocklist and {_fate(hit['severity'], hit['outcome'])}"
            ]
            reasons += [f"seen as the referer of a request to {hit['ip']}"] * inferred
            reasons += ["part of other pages or retried by a program, so reported once a day"] * hit["daily"]
        else:
            causes = ["bpn"] * hit["by_bpn"] + ["detectors"] * hit["by_detectors"]
            category = hit["resembles"] if hit["by_bpn"] else None
            reasons = [next(names if cause == "bpn" else shapes) for cause in causes] + ["first visit by anyone"]
            reasons += [f"it {_fate('info', hit['outcome'])}"] * (not hit["allowed"])
        alerts.append(
            Alert(
                **{key: hit[key] for key in ("time", "start", "client", "user", "ip", "site", "outcome", "severity")},
                host=hit["referer_host" if inferred else "host"],
                detected_by=tuple(causes),
                scores=scores_of(hit["destination"]),
                category=category,
                reason="; ".join(reasons),
                inferred=inferred,
            )
        )
    return alerts


def _fate(severity: str, outcome: str) -> str:
    if severity == "high":
        return "got through"
    return "was refused by the proxy" if outcome == "denied" else "could not be reached"
