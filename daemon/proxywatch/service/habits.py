"""Learns what this site's machines do over time, by watching the logs that training reads."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from proxywatch.alerts.behaviour.calls import FAMILIAR_MACHINES, LOOK_BACK, are_familiar
from proxywatch.alerts.behaviour.watch import Machine, Summary, Watch, after
from proxywatch.base.cache import Cache
from proxywatch.base.frames import Numbers
from proxywatch.lists.lists import Lists
from proxywatch.models.detectors.machines import SIGNS, MachineDetectors
from proxywatch.names.clients import ClientSet
from proxywatch.names.help import HelpSites
from proxywatch.visits.visit import roles_of, site_names, watched


class Habits:
    """It also serves as the `Memory` of its `Watch`, so that training writes nothing to the state."""

    def __init__(self, lists: Lists, help_sites: HelpSites) -> None:
        self._lists, self._help_sites = lists, help_sites
        self._watch, self._names = Watch(self), Cache()
        self._earlier = [np.empty(0, kind) for kind in (np.uint32, np.int64, bool)]
        self._site_ids: dict[str, int] = {}
        self._machines: dict[str, Machine] = {}
        self._strengths = [np.empty((0, len(SIGNS)), np.float32)]
        self._owners: list[str] = []

    def watching(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            summaries = self._take(batch)
            self._strengths.append(np.array([one.strengths for one in summaries], np.float32).reshape(-1, len(SIGNS)))
            self._owners += [one.machine for one in summaries]
            yield batch

    def detectors(self, seed: int) -> MachineDetectors | None:
        owners = np.unique(self._owners, return_inverse=True)[1]
        return MachineDetectors.train(np.concatenate(self._strengths), owners, FAMILIAR_MACHINES, seed)

    def _take(self, requests: pl.DataFrame) -> list[Summary]:
        if (visits := watched(requests, ClientSet([]), {})).is_empty():
            return []
        names = visits["host"].fill_null(visits["ip"])
        facts = self._names.get(names.to_frame(), lambda firsts: self._learn(names.gather(firsts)))
        client_id = (pl.struct("client", "user").hash() // (1 << 33)).cast(pl.UInt32)
        visits, earlier = visits.hstack(facts).with_columns(client_id=client_id, destination=0), self._earlier
        self._earlier = [column[-LOOK_BACK:] for column in after(earlier, visits)]
        return self._watch.summaries(visits, earlier)

    def _learn(self, names: pl.Series) -> pl.DataFrame:
        listing = self._lists.match(names)
        sites, roles = site_names(names, listing["listed_as"]), roles_of(names, listing["kind"], self._help_sites)
        ids = [self._site_ids.setdefault(site, len(self._site_ids)) for site in sites]
        familiar = are_familiar(sites, listing, roles, self._lists, [])
        return pl.DataFrame([pl.Series("own_site_id", ids, pl.UInt32), roles, familiar, listing["allowlisted"]])

    def read_machines(self, addresses: Sequence[str]) -> dict[str, Machine]:
        return self._machines

    def write_machines(self, machines: dict[str, Machine]) -> None:
        self._machines |= machines

    def read_callers(self, sites: Numbers) -> Numbers:
        return np.zeros(len(sites), np.int64)

    def write_callers(self, sites: Numbers, bits: Numbers) -> None:
        """Nothing to do: the watch keeps them itself for as long as it lives."""
