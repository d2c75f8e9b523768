"""Gathers all that is known of one destination."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from proxywatch.addresses import is_address
from proxywatch.background import in_background
from proxywatch.config.schema import Config
from proxywatch.detect.model import Model
from proxywatch.followup.guards import LAPSE, guards_on_evidence, guards_on_tallies, objection
from proxywatch.followup.standing import in_wide_use, outside_clients
from proxywatch.review.coverage import covers
from proxywatch.review.listings import Listing, listings_of
from proxywatch.review.pending import pending_proposals
from proxywatch.sites import site_or_address
from proxywatch.store import catalog, lookups
from proxywatch.store.decisions import Decision, read_decisions
from proxywatch.store.proposals import Proposal, read_proposals
from proxywatch.store.sightings import sightings_of
from proxywatch.store.state import State, reading


@dataclass
class Dossier:
    name: str
    site: str
    allowlisted: list[Listing]
    decisions: list[Decision]
    # By the model as it is now. The destinations have the scores that they got at the time.
    score: float | None
    score_reason: str
    untrained: list[str]
    blocklisted: list[Listing] = field(default_factory=list)
    destinations: list[lookups.Destination] = field(default_factory=list)
    tallies: dict[str, Any] | None = None  # of its site
    alerts: list[dict[str, Any]] = field(default_factory=list)
    windows: int = 0
    has_lapsed: bool = False  # all its evidence
    objection: str | None = None  # to proposing it
    proposal: Proposal | None = None
    is_pending: bool = False

    @property
    def is_listed(self) -> bool:
        return bool(self.blocklisted or self.decided("approved"))

    def decided(self, verdict: str) -> Decision | None:
        return next((decision for decision in self.decisions if decision.verdict == verdict), None)


def open_dossier(config: Config, name: str) -> Dossier:
    # Searching a long list takes as long as searching a large state, so they are done side by side.
    blocklisted = in_background(lambda: list(listings_of(name, config.blocklists)))
    model = Model.for_path(config.model_path)
    host, ip = (None, name) if is_address(name) else (name, None)
    destination = pl.DataFrame({"host": [host], "ip": [ip]}, {"host": pl.String, "ip": pl.String})
    dossier = Dossier(
        name,
        site_or_address(name),
        list(listings_of(name, config.allowlists)),
        [decision for decision in read_decisions(config.state_dir) if covers(decision.target, name)],
        model.score_destinations(destination)["bpn"][0],
        model.name_reasons(destination)[0],
        model.untrained,
    )
    with reading(config.state_dir) as state:
        dossier.destinations = lookups.destinations_of(state, name) if state else []
        dossier.blocklisted = blocklisted.result()
        if state:
            _add_history(dossier, state)
            _add_standing(dossier, state)
            dossier.is_pending = dossier.proposal in pending_proposals(state, config)
    return dossier


def _add_history(dossier: Dossier, state: State) -> None:
    name, site = dossier.name, dossier.site
    if is_address(name):
        dossier.alerts = lookups.alerts_at(state, name)
    else:
        # A listed site alerts once a window for all its hosts together.
        alerts = lookups.alerts_on(state, site)
        dossier.alerts = [alert for alert in alerts if dossier.is_listed or covers(name, alert["host"] or site)]
    proposals = (one for one in read_proposals(state, 0) if covers(one["target"], name) or covers(name, one["target"]))
    dossier.proposal = next(proposals, None)


def _add_standing(dossier: Dossier, state: State) -> None:
    sightings = sightings_of(state, [dossier.site])
    last_visit = max((sighting.start for sighting in sightings), default=0)
    dossier.windows = len({sighting.window for sighting in sightings})
    dossier.has_lapsed = bool(sightings) and last_visit < state.note("log_time", 0) - LAPSE

    history_start = state.note("history_start", 0)
    tallies = catalog.read_sites(state, pl.Series([lookups.site_id(state, dossier.site)], dtype=pl.UInt32))
    if tallies.height:
        dossier.tallies = tallies.with_columns(wide=in_wide_use(history_start), outside=outside_clients()).row(
            0, named=True
        )
    # A site that is yet to be tallied is judged by its name alone. Finding mirrors would mean loading every list.
    known = {"name": dossier.site, "last_visit": last_visit, "bpn": dossier.score or 0.0}
    site = pl.DataFrame([known | {"mirrors_trigger": False, "lookalike": None}])
    site = site.join(tallies.filter(pl.col("requests") > 0), "name", "left")
    words = site.select(objection(guards_on_tallies(history_start) | guards_on_evidence(history_start))).item()
    dossier.objection = words and words.format(site=dossier.site)
