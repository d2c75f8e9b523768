"""Tells whether a visit to a listed site is someone opening it, from only the lines logged before it.

An alert can't wait for hindsight: the page that an advert belongs to may be a tunnel that is still open.
"""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.followup.recent import MINUTE, PAGE, Recent, Visits, joined, select
from proxywatch.followup.timeline import PAUSE, RETRY_MINUTES, RETRY_SPAN, Timeline

_NEXT_TO_NOTHING = 10_000  # bytes
_ARRIVALS_NEEDED, _ARRIVALS_ASKED = 4, 16


class Conduct:
    """`records` are the visits about to join the recent past, and `hits` those of them that may be asked about."""

    def __init__(self, recent: Recent, records: Visits, hits: pl.DataFrame) -> None:
        self._recent = recent
        self._records = records
        self._rows = hits["row"].to_numpy()
        self._little_known = set(hits.filter(~pl.col("well_known"))["site_id"].unique())

    def is_incidental(self, row: int) -> bool:
        index, visit = self._places[row], self._records[row]
        if visit["sign"] == PAGE and not visit["inferred"]:
            return self._is_retry(index)
        follows = self._follows_other_site(index, as_of=index)
        # A client with a page open elsewhere is busy all the time, so for a referer that alone says too little.
        if follows and not visit["inferred"]:
            return True
        if visit["site"] in self._little_known:
            followed, asked = self._others_followed(index)
            if followed >= (max(1, 0.5 * asked) if follows else max(_ARRIVALS_NEEDED, 0.7 * asked)):
                return True
        return not visit["inferred"] and self._is_retry(index)

    def _follows_other_site(self, index: int, as_of: int) -> bool:
        return not self._timeline.just_before(index, PAUSE, as_of)["listed"].all()

    def _others_followed(self, index: int) -> tuple[int, int]:
        """Of the last clients to reach this site, returns how many were loading something else, and of how many."""
        visits, positions = self._timeline.visits, self._timeline.positions
        theirs = self._listed[visits["site"][self._listed] == visits["site"][index]]
        age = visits["start"][index] - visits["start"][theirs]
        theirs = theirs[(age >= 0) & (age <= RETRY_SPAN - PAUSE) & (positions[theirs] < positions[index])]
        if not len(theirs):
            return 0, 0
        arrivals = theirs[np.unique(visits["client"][theirs], return_index=True)[1]]
        arrivals = arrivals[np.argsort(positions[arrivals])][-_ARRIVALS_ASKED:]
        return sum(self._follows_other_site(arrival, as_of=index) for arrival in arrivals), len(arrivals)

    def _is_retry(self, index: int) -> bool:
        earlier = self._timeline.just_before(index, RETRY_SPAN, as_of=index)
        tries = select(earlier, np.flatnonzero(earlier["site"] == self._timeline.visits["site"][index]))
        if len(tries) < RETRY_MINUTES or tries["downloaded"][tries["allowed"]].max(initial=0) > _NEXT_TO_NOTHING:
            return False
        return len(np.unique(tries["start"] // MINUTE)) >= RETRY_MINUTES

    @cached_property
    def _relevant(self) -> tuple[Visits, NDArray[np.intp]]:
        """Returns the visits of each client who has been to a listed site lately, and which records are among them."""
        starts = self._records["start"][self._rows]
        visits = joined([self._recent.between(int(starts.min()) - RETRY_SPAN, int(starts.max())), self._records])
        clients = np.ascontiguousarray(visits["client"])
        kept = np.flatnonzero(np.isin(clients, clients[visits["listed"]]))
        return select(visits, kept), kept - (len(visits) - len(self._records))

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._relevant[0], int(np.median(self._records["start"][self._rows])))

    @cached_property
    def _listed(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._timeline.visits["listed"])

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """Where each record is in the timeline."""
        rows = self._relevant[1][self._timeline.positions]
        places = np.zeros(len(self._records), np.intp)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return places
