"""Tells whether a visit to a listed site is someone opening it, from only the lines logged before it.

An alert can't wait for hindsight: the page that an advert belongs to may be a tunnel that is still open.
"""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.columns import fingerprints
from proxywatch.followup.groups import Groups
from proxywatch.followup.recent import LARGE_DOWNLOAD, PAGE, WITHIN, Recent, Visits, joined, select
from proxywatch.followup.timeline import INSTANT, PAUSE, RETRY_MINUTES, RETRY_SPAN, Timeline
from proxywatch.times import FOREVER, MINUTE

_NEXT_TO_NOTHING = 10_000  # bytes
_ARRIVALS_NEEDED, _ARRIVALS_ASKED = 4, 16

# A client's minute at a listed site: its first visit's place in the timeline and in the log, and where in the log it
# first got something.
_MINUTE = np.dtype([(name, "<i8") for name in ("client", "minute", "index", "position", "served_at")])


class Conduct:
    """`records` are the visits about to join the recent past, and `hits` those of them that may be asked about."""

    def __init__(self, recent: Recent, records: Visits, hits: pl.DataFrame) -> None:
        self._recent = recent
        self._records = records
        self._rows = hits["row"].to_numpy()
        self._little_known = set(hits["site_id"].filter(~hits["well_known"]).unique())

    def is_incidental(self, row: int) -> bool:
        index, visit = self._places[row], self._records[row]
        if visit["downloaded"] >= LARGE_DOWNLOAD and not visit["inferred"]:
            return False
        if visit["sign"] < PAGE and self._follows_other_site(index, PAUSE, as_of=index):
            return True
        earlier = self._earlier_minutes(index, int(visit["site"]), int(visit["start"]) // MINUTE)
        if not visit["inferred"] and self._is_retry(index, earlier[earlier["client"] == visit["client"]]):
            return True
        if visit["site"] not in self._little_known or (visit["sign"] == WITHIN and not visit["inferred"]):
            return False
        # HTML that follows another page at once may be a frame, and a referer may be one at any time. Neither says
        # enough alone, so the other clients who reached this site decide.
        gap = INSTANT if visit["sign"] == PAGE else PAUSE
        follows = self._follows_other_site(index, gap, as_of=index)
        if visit["sign"] == PAGE and not follows:
            return False
        arrivals = earlier[np.sort(np.unique(earlier["client"], return_index=True)[1])[:_ARRIVALS_ASKED]]["index"]
        followed = sum(self._follows_other_site(arrival, gap, as_of=index) for arrival in arrivals)
        if follows and visit["inferred"]:
            return followed >= max(1, 0.5 * len(arrivals))
        return followed >= max(_ARRIVALS_NEEDED, 0.7 * len(arrivals))

    def _follows_other_site(self, index: int, gap: int, as_of: int) -> bool:
        unlisted_at = self._unlisted_at[self._timeline.just_before(index, gap)]
        return bool(unlisted_at.min() < self._timeline.positions[as_of])

    def _is_retry(self, index: int, minutes: NDArray[np.void]) -> bool:
        return len(minutes) > RETRY_MINUTES and bool(minutes["served_at"].min() >= self._timeline.positions[index])

    def _earlier_minutes(self, index: int, site: int, minute: int) -> NDArray[np.void]:
        minutes = self._minutes[site]
        minutes = minutes[: minutes["position"].searchsorted(self._timeline.positions[index])]
        age = minute - minutes["minute"]
        return minutes.compress((age >= 0) & (age <= RETRY_SPAN // MINUTE))

    @cached_property
    def _minutes(self) -> dict[int, NDArray[np.void]]:
        """By site, in log order. A client that asks a thousand times a minute still makes one entry."""
        listed = np.flatnonzero(self._is_listed)
        listed = listed[np.argsort(self._timeline.positions[listed])]
        positions = self._timeline.positions[listed]
        visits = select(self._relevant[0], positions)
        served = visits["allowed"] & (visits["downloaded"] > _NEXT_TO_NOTHING)
        columns = {"site": visits["site"], "client": visits["client"], "minute": visits["start"] // MINUTE}
        _, firsts, which = np.unique(fingerprints(pl.DataFrame(columns)), return_index=True, return_inverse=True)
        served_at = Groups(which).extreme(np.minimum, positions, FOREVER, served)
        order = np.lexsort((firsts, visits["site"][firsts]))
        firsts = firsts[order]
        each = visits["client"][firsts], columns["minute"][firsts], listed[firsts], positions[firsts], served_at[order]
        entries = np.column_stack(each).view(_MINUTE).ravel()
        sites, starts = np.unique(visits["site"][firsts], return_index=True)
        return dict(zip(sites.tolist(), np.split(entries, starts[1:]), strict=True))

    @cached_property
    def _relevant(self) -> tuple[Visits, NDArray[np.intp]]:
        """Returns the visits of each client who has been to a listed site lately, and which records are among them."""
        starts = self._records["start"][self._rows]
        earlier = self._recent.between(int(starts.min()) - RETRY_SPAN - 2 * MINUTE, int(starts.max()) + MINUTE)
        visits = joined([earlier, self._records])
        clients = np.ascontiguousarray(visits["client"])
        kept = np.flatnonzero(np.isin(clients, clients[visits["listed"]]))
        return select(visits, kept), kept - len(earlier)

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._relevant[0])

    @cached_property
    def _is_listed(self) -> NDArray[np.bool_]:
        is_listed: NDArray[np.bool_] = self._relevant[0]["listed"][self._timeline.positions]
        return is_listed

    @cached_property
    def _unlisted_at(self) -> NDArray[np.intp]:
        return np.where(self._is_listed, FOREVER, self._timeline.positions)

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """Where each record is in the timeline."""
        rows = self._relevant[1][self._timeline.positions]
        places = np.zeros(len(self._records), np.intp)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return places
