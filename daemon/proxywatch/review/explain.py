"""Gathers all that is known of one destination, and says why it did or did not alert, and is or is not proposed."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from proxywatch.alerts.alert import Alert
from proxywatch.alerts.causes import CAUSES
from proxywatch.alerts.holds import HOLDS
from proxywatch.base.globs import files_within
from proxywatch.base.threads import in_background
from proxywatch.base.times import DAY
from proxywatch.base.words import as_confidence, as_score, counted
from proxywatch.config.schema import Config, Thresholds
from proxywatch.lists.files import Listing, expand, listings_of
from proxywatch.lists.loading import blocklists_in_force
from proxywatch.models.model import Model
from proxywatch.names.addresses import is_address
from proxywatch.names.coverage import covers
from proxywatch.names.help import HelpSites
from proxywatch.names.sites import site_or_address
from proxywatch.proposals.guards import (
    GUARDS_ON_NAME,
    LAPSE,
    guards_on_evidence,
    guards_on_stats,
    objection,
    with_reputation,
)
from proxywatch.proposals.proposal import Proposal
from proxywatch.review.proposals import pending_proposals
from proxywatch.store import catalog
from proxywatch.store.alerts import alerts_at, alerts_on
from proxywatch.store.decisions import Decision, read_decisions
from proxywatch.store.held import Held, count_waiting, held_on
from proxywatch.store.proposals import read_proposals
from proxywatch.store.state import State, reading
from proxywatch.store.window_visits import window_visits_to
from proxywatch.visits.site_stats import SITE_STATS, in_wide_use, outside_clients
from proxywatch.visits.visit import site_names

_QUICKLY_SEARCHED = 10_000_000  # bytes of blocklists


@dataclass
class DestinationFacts:
    name: str
    site: str
    allowlisted: list[Listing]
    decisions: list[Decision]
    # By the model as it is now. The destinations have the scores that they got at the time.
    score: float | None
    score_reason: str
    untrained: list[str]
    lists_searched: bool = True
    blocklisted: list[Listing] = field(default_factory=list)
    destinations: list[catalog.Destination] = field(default_factory=list)
    stats: dict[str, Any] | None = None  # of its site
    alerts: list[Alert] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    waiting: int = 0  # hits that later lines will judge
    windows: int = 0
    last_visit: int = 0  # in a window
    has_lapsed: bool = False  # all its evidence
    objection: str | None = None  # to proposing it
    proposal: Proposal | None = None
    is_pending: bool = False

    @property
    def is_listed(self) -> bool:
        return bool(self.blocklisted or self.decided("approved"))

    @property
    def counted_as(self) -> str:
        """The name under which its statistics and evidence are kept."""
        entry = max((one.entry for one in self.blocklisted), key=len, default=None)
        return str(site_names(pl.Series([self.name]), pl.Series("listed_as", [entry], pl.String))[0])

    def decided(self, verdict: str) -> Decision | None:
        return next((decision for decision in self.decisions if decision.verdict == verdict), None)


def gather_facts(config: Config, name: str, quickly: bool = False) -> DestinationFacts:
    """`quickly` leaves out what is slow: long lists, and its destinations, which tell why it raised no alert."""
    sizes = (status.st_size for blocklist in config.blocklists for status in files_within(blocklist.path).values())
    skips_lists = quickly and sum(sizes) > _QUICKLY_SEARCHED
    # Searching a long list takes as long as searching a large state, so they are done side by side.
    blocklisted = in_background(lambda: [] if skips_lists else list(listings_of(name, blocklists_in_force(config))))
    model = Model.for_path(config.model_path)
    host, ip = (None, name) if is_address(name) else (name, None)
    destination = pl.DataFrame({"host": [host], "ip": [ip]}, {"host": pl.String, "ip": pl.String})
    facts = DestinationFacts(
        name,
        site_or_address(name),
        list(listings_of(name, expand(config.allowlists, allows=True))),
        [decision for decision in read_decisions(config.state_dir) if covers(decision.target, name)],
        model.score_destinations(destination)["bpn"][0],
        model.name_reasons(destination)[0],
        model.untrained,
        lists_searched=not skips_lists,
    )
    with reading(config.state_dir) as state:
        facts.destinations = catalog.destinations_of(state, name) if state and not quickly else []
        facts.blocklisted = blocklisted.result()
        if state:
            _add_history(facts, state)
            _add_site_stats(facts, state)
            facts.is_pending = facts.proposal in pending_proposals(state, config)
        facts.objection = _objection(facts, config, state.note("history_start", 0) if state else 0)
    return facts


def _add_history(facts: DestinationFacts, state: State) -> None:
    name, site = facts.name, facts.site
    if is_address(name):
        facts.alerts = alerts_at(state, name)
    else:
        # An entry alerts once for all its hosts together.
        alerts = alerts_on(state, site)
        facts.alerts = [
            alert for alert in alerts if covers(alert.listed_as or "", name) or covers(name, alert.host or site)
        ]
    facts.held = [
        one for one in held_on(state, site) if covers(one.name, name) or covers(name, one.name) or "/" in one.name
    ]
    facts.waiting = count_waiting(state, site)
    proposals = (one for one in read_proposals(state, 0) if covers(one.target, name) or covers(name, one.target))
    facts.proposal = next(proposals, None)


def _add_site_stats(facts: DestinationFacts, state: State) -> None:
    visits = window_visits_to(state, [facts.counted_as])
    facts.last_visit = max((visit.start for visit in visits), default=0)
    facts.windows = len({visit.window for visit in visits})
    facts.has_lapsed = bool(visits) and facts.last_visit < state.note("log_time", 0) - LAPSE

    history_start = state.note("history_start", 0)
    stats = catalog.read_sites(state, pl.Series([catalog.site_id(state, facts.counted_as)], dtype=pl.UInt32))
    if stats.height:
        facts.stats = stats.with_columns(wide=in_wide_use(history_start), outside=outside_clients()).row(0, named=True)


def _objection(facts: DestinationFacts, config: Config, history_start: int) -> str | None:
    """A site that is yet to be counted is judged by its name alone. Finding mirrors would mean loading every list."""
    known = {"name": facts.counted_as, "last_visit": facts.last_visit, "bpn": facts.score or 0.0, "events": 1}
    site = with_reputation(pl.DataFrame([known | {"relation": None, "mirrors": None}]), HelpSites(config.help_sites))
    stats = pl.DataFrame([facts.stats] if facts.stats and facts.stats["requests"] else [], SITE_STATS)
    guards = GUARDS_ON_NAME | guards_on_stats(history_start) | guards_on_evidence(history_start)
    words: str | None = site.join(stats, "name", "left").select(objection(guards)).item()
    return words and words.format(site=facts.counted_as)


def why_alerted(facts: DestinationFacts, thresholds: Thresholds) -> str:
    if not facts.alerts:
        return f"No alert: {_why_silent(facts, thresholds)}."
    causes = Counter(cause for alert in facts.alerts for cause in alert.detected_by)
    silenced = _decided(facts)
    return (
        f"Alerted {counted(len(facts.alerts), 'time')}, by {' and '.join(CAUSES[cause].title for cause in causes)}: "
        f"{facts.alerts[-1].reason}." + (f" It no longer alerts, as {silenced}." if silenced else "")
    )


def why_proposed(facts: DestinationFacts, thresholds: Thresholds) -> str:
    proposal = facts.proposal
    if decided := _decided(facts):
        return f"Not proposed: {decided}."
    if facts.is_listed:
        return f"Not proposed: it is {'listed' if facts.blocklisted else 'approved'} already."
    if not proposal:
        return f"Not proposed: {_why_not_proposed(facts)}."
    confidence = f"confidence {as_confidence(proposal.confidence)}"
    if proposal.confidence < thresholds.proposal:
        return f"Not proposed: {confidence} is under the threshold of {thresholds.proposal:g} ({proposal.reason})."
    if not facts.is_pending:
        return f"Not proposed: the allowlist or a decision has settled {proposal.target}, or a host under it."
    return f"{proposal.target} is proposed, with {confidence}: {proposal.reason}."


def _decided(facts: DestinationFacts) -> str | None:
    if facts.allowlisted:
        return f"{facts.allowlisted[0].entry} is on an allowlist"
    if allowance := facts.decided("allowed"):
        return f"{allowance.who} allowed {allowance.target}"
    if (rejection := facts.decided("rejected")) and not facts.is_listed:
        return f"{rejection.who} rejected {rejection.target}"
    return None


def _why_silent(facts: DestinationFacts, thresholds: Thresholds) -> str:
    if decided := _decided(facts):
        return decided
    if facts.held:
        return "; ".join(dict.fromkeys(HOLDS[one.rule].words for one in facts.held))
    if facts.waiting:
        return "only later lines can tell whether anyone opened it"
    if not facts.destinations and not (facts.stats and facts.name == facts.site):
        would = facts.is_listed or (facts.score or 0) >= thresholds.bpn
        outlook = "A visit would alert" if would else "It would not alert on its name or address alone"
        return f"no watched client has asked for it. {outlook}"
    if facts.is_listed:
        return "it is listed now, but was not when it was last asked for"
    if not facts.destinations:
        return "it was seen only as a referer, and the models score only what is asked for"
    return _why_models_were_silent(facts, thresholds)


def _why_models_were_silent(facts: DestinationFacts, thresholds: Thresholds) -> str:
    clauses, reached = [], False
    for cause in ("bpn", "detectors"):
        scores = [score for one in facts.destinations if (score := getattr(one, cause)) is not None]
        threshold = getattr(thresholds, cause)
        if not scores:
            clauses.append(f"{CAUSES[cause].title} gave it no score")
            continue
        reached |= max(scores) >= threshold
        relation = "reaching" if max(scores) >= threshold else "under"
        clauses.append(
            f"{CAUSES[cause].title} scored it {as_score(max(scores))}, {relation} the threshold of {threshold:g}"
        )
    said = f"it is on no blocklist; {'; '.join(clauses)}"
    return f"{said}. The threshold was higher then" if reached else said


def _why_not_proposed(facts: DestinationFacts) -> str:
    if facts.objection:
        return facts.objection
    if not facts.stats:
        return "it has not been seen"
    if not facts.windows:
        return "it never got through in a follow-up window"
    if facts.has_lapsed:
        return f"its evidence is over {LAPSE // DAY} days old"
    # Ranking sees the last hours of the log, which the stored statistics lack.
    return (
        f"it was seen in {counted(facts.windows, 'window')}, but the evidence is too weak, "
        "or requests that are yet to be counted rule it out"
    )
