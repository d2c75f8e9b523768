"""Looks up what makes a visit of a request: its client, its site and its listing. Scores and stores what is new."""

import polars as pl

from proxywatch.alerts.behaviour.calls import are_familiar
from proxywatch.alerts.causes import NEW_DESTINATION
from proxywatch.base.cache import Cache
from proxywatch.base.frames import declared, is_first, rows_at, stacked, where, with_numbers
from proxywatch.engine.criteria import Criteria
from proxywatch.names.sites import site_or_address
from proxywatch.store import catalog
from proxywatch.store.frames import insert_numbered
from proxywatch.store.state import State
from proxywatch.visits.visit import NAMES, as_visits, for_groups, roles_of, site_names, with_names

_DESTINATION = ["host", "allowed", "ip"]
# A number that stands for the list's entry, or 0 for none.
_ENTRY_ID = pl.when(pl.col("listed_as").is_null()).then(0).otherwise(pl.col("listed_as").hash()).alias("entry_id")


class Intake:
    """Every visit gets numbers and flags. Only those that may be reported get names, from `name`."""

    def __init__(self, state: State, criteria: Criteria) -> None:
        self._state = state
        self._criteria = criteria
        self._clients, self._destinations, self._names = Cache(), Cache(), Cache()
        self._new: list[pl.DataFrame] = []  # filled as the cache learns destinations that the state lacked

    def take(self, requests: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns a VISIT for each request, and a NEW_DESTINATION for each that is the first to its destination."""
        self._new = []
        rows = with_numbers(requests, "row")
        client = self._clients.get(rows["machine", "user"], lambda firsts: self._learn_clients(rows_at(rows, firsts)))
        own = self._of_destinations(rows, "destination", "site_id", "entry_id", "allowlisted", "role", "familiar")
        visits = as_visits(rows.hstack(client), own, self._of_referers(rows, "site_id", "entry_id", "role"))
        return visits, declared(stacked(self._new or [NEW_DESTINATION.to_frame()]), NEW_DESTINATION)

    def name(self, visits: pl.DataFrame) -> pl.DataFrame:
        """Gives a NAMED_VISIT for each."""
        own, referer = self._of_destinations(visits, *NAMES), self._of_referers(visits, *NAMES, "allowlisted")
        return for_groups(with_names(visits, own, referer), self._criteria.groups, self._criteria.lists)

    def _of_destinations(self, rows: pl.DataFrame, *facts: str) -> pl.DataFrame:
        return self._destinations.get(
            rows[_DESTINATION], lambda firsts: self._learn_destinations(rows_at(rows, firsts)), *facts
        )

    def _of_referers(self, rows: pl.DataFrame, *facts: str) -> pl.DataFrame:
        return self._of_names(rows["referer_host"], rows["start"], *facts)

    def _of_names(self, names: pl.Series, starts: pl.Series, *facts: str) -> pl.DataFrame:
        return self._names.get(
            names.to_frame(), lambda firsts: self._learn_names(names[firsts], starts[firsts]), *facts
        )

    def _learn_clients(self, firsts: pl.DataFrame) -> pl.DataFrame:
        clients = firsts.select_seq(address="machine", user=pl.col("user").fill_null(""), last_seen="start")
        return catalog.client_ids(self._state, clients).to_frame("client_id")

    def _learn_names(self, names: pl.Series, starts: pl.Series) -> pl.DataFrame:
        criteria = self._criteria
        listing = criteria.lists.match(names)
        sites, roles = site_names(names, listing["listed_as"]), roles_of(names, listing["kind"], criteria.help_sites)
        facts = [
            pl.Series("site", [name and site_or_address(name) for name in names.to_list()], pl.String),
            catalog.site_ids(self._state, sites, starts).alias("site_id"),
            roles,
            are_familiar(sites, listing, roles, criteria.lists, criteria.rejected),
        ]
        return listing.with_columns_seq(_ENTRY_ID).hstack(facts)

    def _learn_destinations(self, firsts: pl.DataFrame) -> pl.DataFrame:
        names = firsts["host"].fill_null(firsts["ip"])
        facts = self._of_names(names, firsts["start"], *NAMES, "site_id", "entry_id", "allowlisted", "role", "familiar")
        if self._criteria.lists.has_addresses:
            facts = facts.with_columns_seq(self._criteria.lists.match(names, firsts["ip"]))
            facts = facts.with_columns_seq(_ENTRY_ID, pl.col("familiar") | pl.col("allowlisted"))
        return facts.hstack([self._register(firsts, names).alias("destination")])

    def _register(self, firsts: pl.DataFrame, names: pl.Series) -> pl.Series:
        """Returns the destinations' ids, having scored and stored those that are new."""
        keys = pl.DataFrame([firsts["host"].fill_null(""), firsts["allowed"], firsts["ip"].fill_null("")])
        ids, known_host = catalog.find_destinations(self._state, keys)
        if not (is_new := ids.is_null()).any():
            return ids
        is_new_host = is_first(pl.DataFrame([names, firsts["allowed"]])) & ~known_host
        new, model = where(firsts.hstack([is_new_host.alias("is_new_host")]), is_new), self._criteria.model
        (bpn, resembles), detectors = model.score_destinations(new["host", "ip"]), model.score_requests(new)
        self._new.append(new["row", "is_new_host"].hstack([bpn, resembles.alias("resembles"), detectors]))
        stored = where(keys, is_new).hstack([bpn, detectors, new["start"].alias("first_seen")])
        return ids.scatter(is_new.arg_true(), insert_numbered(self._state, "destinations", stored))
