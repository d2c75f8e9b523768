"""Gathers all that is known of one destination."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from proxywatch.addresses import is_address
from proxywatch.config.schema import Config
from proxywatch.detect.model import Model
from proxywatch.followup.standing import in_wide_use, is_background, outside_clients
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
    blocklisted: list[Listing]
    allowlisted: list[Listing]
    decisions: list[Decision]
    # By the model as it is now. The destinations have the scores that they got at the time.
    score: float | None
    score_reason: str
    untrained: list[str]
    destinations: list[lookups.Destination] = field(default_factory=list)
    tallies: dict[str, Any] | None = None  # of its site
    alerts: list[dict[str, Any]] = field(default_factory=list)
    windows: int = 0
    proposal: Proposal | None = None
    is_pending: bool = False

    def decided(self, verdict: str) -> Decision | None:
        return next((decision for decision in self.decisions if decision.verdict == verdict), None)


def open_dossier(config: Config, name: str) -> Dossier:
    model = Model.for_path(config.model_path)
    host, ip = (None, name) if is_address(name) else (name, None)
    destination = pl.DataFrame({"host": [host], "ip": [ip]}, {"host": pl.String, "ip": pl.String})
    dossier = Dossier(
        name,
        site_or_address(name),
        list(listings_of(name, config.blocklists)),
        list(listings_of(name, config.allowlists)),
        [decision for decision in read_decisions(config.state_dir) if covers(decision.target, name)],
        model.score_destinations(destination)["bpn"][0],
        model.name_reasons(destination)[0],
        model.untrained,
    )
    with reading(config.state_dir) as state:
        if state:
            _add_history(dossier, state)
            dossier.is_pending = dossier.proposal in pending_proposals(state, config)
    return dossier


def _add_history(dossier: Dossier, state: State) -> None:
    name, site = dossier.name, dossier.site
    dossier.destinations = lookups.destinations_of(state, name)
    if is_address(name):
        dossier.alerts = lookups.alerts_at(state, name)
    else:
        # A listed site alerts once a window for all its hosts together.
        alerts = lookups.alerts_on(state, site)
        listed = dossier.blocklisted or dossier.decided("approved")
        dossier.alerts = [alert for alert in alerts if listed or covers(name, alert["host"] or site)]
    dossier.windows = len({sighting.window for sighting in sightings_of(state, [site])})
    proposals = (one for one in read_proposals(state, 0) if covers(one["target"], name) or covers(name, one["target"]))
    dossier.proposal = next(proposals, None)
    if (site_id := lookups.site_id(state, site)) is not None:
        tallies = catalog.read_sites(state, pl.Series([site_id])).with_columns(
            wide=in_wide_use(state.note("history_start")), background=is_background(), outside=outside_clients()
        )
        dossier.tallies = tallies.row(0, named=True)
