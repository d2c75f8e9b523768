"""Every rule on whether a visit is someone opening a page, a part of another page, or a program's retry."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import Numbers, declared, run_bounds, runs, stable_order
from proxywatch.base.times import FOREVER, MINUTE, SECOND
from proxywatch.names.world import OTHER, REDIRECT, SEARCH
from proxywatch.visits.recent import RECORD, Excerpt, Recent, Records, joined, select
from proxywatch.visits.site_stats import CLIENT_BITS
from proxywatch.visits.timeline import Timeline

# The hints that a line gives: it came from a page of its own site, is HTML that nothing referred to, says nothing, or
# is a script, an image or a program's.
WITHIN, PAGE, UNKNOWN, PART = 2, 1, 0, -1
LARGE_DOWNLOAD = 2_000_000
# A page's parts follow one another more closely than this.
PAUSE = 2500
# No person goes from one page to the next in this time.
INSTANT = 1000
PARTS_LOAD_WITHIN = 8 * SECOND
# A request that this many follow at once was a page, even if nothing else says so.
_PAGE_PARTS = 5

# Social buttons and adverts go on loading for this long after their page.
_LOADING = 10 * SECOND
# A tunnel is logged when it closes, and by this time most of those around a visit have.
HINDSIGHT = 5 * MINUTE
# A site counts as one that pages embed once this many clients have fetched it as a part.
_EMBEDDING_CLIENTS = 4
# A page that is opened while another is still loading brings far more requests than came before it.
_AFTER_FOR_EACH_BEFORE = 6
_NEXT_TO_NOTHING = 10_000  # bytes: a TLS handshake and a short reply
# No person asks again in this many different minutes without getting anything, though one may go on reloading a page.
_RETRY_MINUTES, _RELOAD_MINUTES = 5, 15
_RETRY_GAP = 6 * MINUTE
RETRY_SPAN = _RETRY_MINUTES * _RETRY_GAP

# A RECORD, once the visits around it have been logged.
JUDGED = pl.Schema(
    {
        **pl.DataFrame(np.empty(0, RECORD)).schema,
        "pause": pl.Int64(),  # since its client's last request began
        "opened": pl.Boolean(),  # its site began a burst of requests, or the log says that it is a page
        "surely_opened": pl.Boolean(),  # and it is not HTML that follows another page at once, which may be a frame
        "settled": pl.Boolean(),  # it is from an earlier segment than those being judged
        "is_judged": pl.Boolean(),  # it is from one of those being judged
    }
)


def page_hint(within_site: pl.Expr) -> pl.Expr:
    is_page = pl.col("content").eq_missing("page")
    return (
        pl.when(within_site)
        .then(pl.lit(WITHIN, pl.Int8))
        .when(is_page & pl.col("referer_host").is_null())
        .then(pl.lit(PAGE, pl.Int8))
        .when((pl.col("content") == "asset") | (~pl.col("browser") & ~is_page))
        .then(pl.lit(PART, pl.Int8))
        .otherwise(pl.lit(UNKNOWN, pl.Int8))
    )


def is_sought() -> pl.Expr:
    """Over JUDGED visits with `retried`, and what their site's statistics say: a person set out to go there."""
    is_page = pl.any_horizontal("opened", "inferred", "mostly_opened") & (pl.col("page_hint") != PART)
    return is_page & ~pl.col("seldom_opened") & ~pl.col("retried")


def is_refused_page() -> pl.Expr:
    return pl.col("refused") & pl.col("opened") & (pl.col("page_hint") != PART)


def was_page() -> pl.Expr:
    """Over a site's visits in one window, with the `pause` before the first and the `parts` after it."""
    return pl.col("opened") | ((pl.col("parts") >= _PAGE_PARTS) & (pl.col("pause") >= INSTANT))


def may_have_been_page() -> pl.Expr:
    is_download = pl.col("downloaded") >= LARGE_DOWNLOAD
    return pl.col("opened") | pl.col("inferred") | (pl.col("parts") >= _PAGE_PARTS) | is_download


def with_hindsight(excerpt: Excerpt) -> tuple[Timeline, pl.DataFrame]:
    """Returns the JUDGED visits, in timeline order."""
    timeline = Timeline(excerpt.visits)
    pause = timeline.pauses()
    column = {name: excerpt.visits[name].take(timeline.positions) for name in RECORD.names or ()}
    hint, site = column["page_hint"], column["site"]
    leaders = np.flatnonzero(pause >= PAUSE)
    bursts = np.diff(leaders, append=len(pause))
    led = (site == site[leaders].repeat(bursts)) & (hint[leaders] != PART).repeat(bursts)
    led &= column["start"] >= excerpt.known_from
    said = (hint >= PAGE) & ~column["inferred"]
    judged = {
        "pause": pause,
        "opened": led | said,
        "surely_opened": led | (said & ((hint == WITHIN) | (pause > INSTANT))),
        "settled": timeline.positions < excerpt.judged.start,
        "is_judged": (timeline.positions >= excerpt.judged.start) & (timeline.positions < excerpt.judged.stop),
    }
    return timeline, declared(pl.DataFrame(column | judged), JUDGED)


def retries(visits: Records | pl.DataFrame, whole_streaks: bool) -> NDArray[np.bool_]:
    """Marks a program's retries: a client asks one site minute after minute, and gets nothing.

    The first few of a streak look like anyone's, so they are marked only with `whole_streaks`, which takes hindsight.
    """
    columns = [
        np.ascontiguousarray(visits[name]) for name in ("client", "site", "start", "page_hint", "allowed", "downloaded")
    ]
    order = stable_order(*columns[:2])
    client, site, start, hint, allowed, size = (column.take(order) for column in columns)
    # A size of 0 is one that the log doesn't give.
    is_futile = (~allowed | ((size > 0) & (size <= _NEXT_TO_NOTHING))) & (hint != WITHIN)
    streak = runs(client, site, is_futile, np.cumsum(np.abs(np.diff(start, prepend=0)) > _RETRY_GAP))
    minute = runs(streak, start // MINUTE)
    firsts, ends = run_bounds(streak)
    minutes = (minute[ends - 1] if whole_streaks else minute) - minute[firsts] + 1
    marked = np.empty(len(order), bool)
    marked[order] = is_futile & (minutes > np.where(hint == PAGE, _RELOAD_MINUTES, _RETRY_MINUTES))
    return marked


class ListedVisit(Protocol):
    """What `PageOrPart` needs of a visit."""

    client_id: int
    site_id: int
    start: int
    page_hint: int
    inferred: bool
    allowed: bool
    downloaded: int | None
    at_front_door: bool


class PageOrPart:
    """Tells whether someone opened a listed site, from the lines up to a given row of those in hand and none after.

    `records` are about to join the recent past, and `visits` has the `client_id` and `start` of all that may be asked
    about. `embedding` has a bit for each client who fetched a site as a part, by the site's id, and is added to.
    """

    def __init__(self, recent: Recent, records: Records, visits: pl.DataFrame, embedding: dict[int, int]) -> None:
        self._recent = recent
        self._records = records
        self._visits = visits
        self._embedding = embedding
        self._by_client: dict[int, tuple[list[int], list[tuple[int, int, int]]]] = {}

    def is_opened(self, visit: ListedVisit, row: int) -> bool | None:
        """Returns None where only `was_opened` can tell."""
        if visit.page_hint == PART:
            return False
        if visit.inferred or (visit.downloaded or 0) >= LARGE_DOWNLOAD:
            return True
        is_embedded = self.is_embedded(visit)
        if visit.page_hint >= PAGE and not (is_embedded and self._others(visit, row, self._doubt(visit))):
            return True
        if not (is_embedded or self._others(visit, row, PAUSE)):
            return True
        return None if self._may_lead(visit, row) else False

    def was_opened(self, visit: ListedVisit, row: int) -> bool:
        """With HINDSIGHT. A page is followed by its parts, and a part comes amid those of another page."""
        after = self._others(visit, row, -1, -_LOADING)
        if not (before := self._others(visit, row, _LOADING)):
            return after >= 2 or not (visit.allowed and 0 < (visit.downloaded or 0) <= _NEXT_TO_NOTHING)
        # What came in the same instant led here, as a redirect does: no page gets to a front door that soon.
        earlier = self._others(visit, row, _LOADING, INSTANT)
        is_amid = self.is_embedded(visit) and 0 < earlier < before
        return self._may_lead(visit, row) and not is_amid and after >= max(2, _AFTER_FOR_EACH_BEFORE * earlier)

    def _may_lead(self, visit: ListedVisit, row: int) -> bool:
        if not visit.at_front_door:
            return not self._others(visit, row, _LOADING)
        return not (self.is_embedded(visit) and self._others(visit, row, PAUSE, INSTANT))

    def is_embedded(self, visit: ListedVisit) -> bool:
        """Whether other pages carry its site. That only raises the bar: each visit is still judged."""
        return self._embedding.get(visit.site_id, 0).bit_count() >= _EMBEDDING_CLIENTS

    def note_part(self, visit: ListedVisit) -> None:
        self._embedding[visit.site_id] = self._embedding.get(visit.site_id, 0) | 1 << visit.client_id % CLIENT_BITS

    def shown_as_part_at(self, visit: ListedVisit) -> int:
        """Returns the row whose line shows that another site was loading just before it, if there is one."""
        just_before = self._requests(visit, min(self._doubt(visit), PAUSE), 0)
        return min((row for row, _, role in just_before if role == OTHER), default=FOREVER)

    def are_retries(self, rows: Numbers) -> NDArray[np.bool_]:
        marked, listed = np.zeros(len(self._records), bool), np.flatnonzero(self._records["listed"])
        if len(listed):
            earlier = self._recent.listed()
            earlier = select(earlier, np.flatnonzero(np.isin(earlier["client"], self._records["client"][listed])))
            both = joined([earlier, select(self._records, listed)])
            marked[listed] = retries(both, whole_streaks=False)[len(earlier) :]
        return marked[rows]

    def reached_at(self, time: int, row: int) -> int:
        """Returns the first row from this one on at which the log's clock has reached a time, if there is one."""
        clock, latest = self._clock
        if (first := int(latest.searchsorted(time))) < row:  # the clock has gone back since
            first = row + int(np.append(clock[row:] >= time, True).argmax())
        return first if first < len(clock) else FOREVER

    @staticmethod
    def _doubt(visit: ListedVisit) -> int:
        """How soon after another site a visit may be a frame, or what a frame loads."""
        return INSTANT if visit.page_hint == PAGE else _LOADING

    def _others(self, visit: ListedVisit, row: int, farthest: int, nearest: int = 0) -> int:
        """Counts the client's requests to other sites that began so long before it. Negative spans lie after it."""
        found = self._requests(visit, max(farthest, nearest), min(farthest, nearest))
        logged = [(site, role) for at, site, role in found if at <= row]
        # One search engine is how a person gets to a page. Any more are parts of a page, which is common too.
        searches = [site for site, role in logged if role == SEARCH]
        return len(logged) - (len(searches) if len(set(searches)) == 1 else 0)

    def _requests(self, visit: ListedVisit, farthest: int, nearest: int) -> list[tuple[int, int, int]]:
        """Returns the row, site and role of each, whenever it was logged. A redirector carries no parts."""
        if visit.client_id not in self._by_client:
            clients, starts, requests = self._around
            own = slice(*clients.searchsorted((visit.client_id, visit.client_id + 1)))
            self._by_client[visit.client_id] = starts[own].tolist(), requests[own].tolist()
        times, all_own = self._by_client[visit.client_id]
        found = all_own[bisect_left(times, visit.start - farthest) : bisect_right(times, visit.start - nearest)]
        return [one for one in found if one[1] != visit.site_id and one[2] != REDIRECT]

    @cached_property
    def _around(self) -> tuple[Numbers, Numbers, Numbers]:
        """The requests around the visits, by client and time. The rows of those before the records are negative."""
        starts = self._visits["start"].to_numpy()
        earlier = self._recent.between(int(starts.min()) - _LOADING, int(starts.max()) + _LOADING)
        both = joined([earlier, self._records])
        kept = np.flatnonzero(np.isin(both["client"], self._visits["client_id"].to_numpy()))
        kept = kept[stable_order(both["client"][kept], both["start"][kept])]
        requests = np.column_stack([kept - len(earlier), both["site"][kept], both["role"][kept]])
        return both["client"][kept].astype(np.int64), both["start"][kept], requests

    @cached_property
    def _clock(self) -> tuple[Numbers, Numbers]:
        clock = self._recent.clock_in_hand
        return clock, np.maximum.accumulate(clock)
