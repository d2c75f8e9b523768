"""Says why a destination did or did not alert, and why it is or is not proposed."""

from collections import Counter

from proxywatch.config.schema import Thresholds
from proxywatch.followup.guards import LAPSE
from proxywatch.followup.targets import target_for
from proxywatch.review.dossier import Dossier
from proxywatch.times import DAY
from proxywatch.units import as_confidence, as_score, counted

_CAUSES = {"blocklist": "a blocklist", "bpn": "the network", "detectors": "the detector set"}
_UNWATCHED = "its requests were history, which the daemon learns from at its first start without alerting"


def why_alerted(dossier: Dossier, thresholds: Thresholds) -> str:
    if not dossier.alerts:
        return f"No alert: {_why_silent(dossier, thresholds)}."
    causes = Counter(cause for alert in dossier.alerts for cause in alert["detected_by"])
    silenced = _excuse(dossier)
    return (
        f"Alerted {counted(len(dossier.alerts), 'time')}, by {' and '.join(_CAUSES[cause] for cause in causes)}: "
        f"{dossier.alerts[-1]['reason']}." + (f" It no longer alerts, as {silenced}." if silenced else "")
    )


def why_proposed(dossier: Dossier, thresholds: Thresholds) -> str:
    proposal = dossier.proposal
    if excuse := _excuse(dossier):
        return f"Not proposed: {excuse}."
    if dossier.is_listed:
        return f"Not proposed: it is {'listed' if dossier.blocklisted else 'approved'} already."
    if not proposal:
        return f"Not proposed: {_why_not_proposed(dossier)}."
    confidence = f"confidence {as_confidence(proposal['confidence'])}"
    if proposal["confidence"] < thresholds.proposal:
        return f"Not proposed: {confidence} is under the threshold of {thresholds.proposal:g} ({proposal['reason']})."
    if not dossier.is_pending:
        return f"Not proposed: the allowlist or a decision has settled {proposal['target']}, or a host under it."
    return f"{proposal['target']} is proposed, with {confidence}: {proposal['reason']}."


def _excuse(dossier: Dossier) -> str | None:
    if dossier.allowlisted:
        return f"{dossier.allowlisted[0].entry} is on an allowlist"
    if allowance := dossier.decided("allowed"):
        return f"{allowance.who} allowed {allowance.target}"
    if (rejection := dossier.decided("rejected")) and not dossier.is_listed:
        return f"{rejection.who} rejected {rejection.target}"
    return None


def _why_silent(dossier: Dossier, thresholds: Thresholds) -> str:
    if excuse := _excuse(dossier):
        return excuse
    if not dossier.destinations and not (dossier.tallies and dossier.name == dossier.site):
        would = dossier.is_listed or (dossier.score or 0) >= thresholds.bpn
        outlook = "A visit would alert" if would else "It would not alert on its name or address alone"
        return f"no watched client has asked for it. {outlook}"
    if dossier.is_listed:
        return f"it is listed now, but was not when it was last asked for, or {_UNWATCHED}"
    if not dossier.destinations:
        return "it was seen only as a referer, and the models score only what is asked for"
    return _why_models_were_silent(dossier, thresholds)


def _why_models_were_silent(dossier: Dossier, thresholds: Thresholds) -> str:
    clauses, reached = [], False
    for cause in ("bpn", "detectors"):
        scores = [score for one in dossier.destinations if (score := getattr(one, cause)) is not None]
        threshold = getattr(thresholds, cause)
        if not scores:
            clauses.append(f"{_CAUSES[cause]} gave it no score")
            continue
        reached |= max(scores) >= threshold
        relation = "reaching" if max(scores) >= threshold else "under"
        clauses.append(f"{_CAUSES[cause]} scored it {as_score(max(scores))}, {relation} the threshold of {threshold:g}")
    said = f"it is on no blocklist; {'; '.join(clauses)}"
    if not reached:
        return said
    if dossier.tallies and dossier.tallies["wide"]:
        return f"{said}. But {dossier.site} is in wide use here, and the models don't alert on such a site"
    return (
        f"{said}. But the models alert only on the first request to a host, and once a window for its site. "
        f"Otherwise the threshold was higher then, or {_UNWATCHED}"
    )


def _why_not_proposed(dossier: Dossier) -> str:
    if dossier.objection:
        return dossier.objection
    if not dossier.tallies:
        return "it has not been seen"
    if not target_for(dossier.site, [dossier.name], shielded=False, used_outside=False):
        return "many owners or services share that name"
    if not dossier.windows:
        return "it never got through in a follow-up window"
    if dossier.has_lapsed:
        return f"its evidence is over {LAPSE // DAY} days old"
    # Ranking sees the last hours of the log, which the stored tallies lack.
    return (
        f"it was seen in {counted(dossier.windows, 'window')}, but the evidence is too weak, "
        "or requests that are yet to be tallied rule it out"
    )
