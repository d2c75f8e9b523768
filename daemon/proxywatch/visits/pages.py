"""Every rule on whether a visit is someone opening a page, a part of another page, or a program's retry."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import declared, fingerprints, runs
from proxywatch.base.times import FOREVER, MINUTE, SECOND
from proxywatch.visits.recent import RECORD, Excerpt, Recent, Records, joined, select
from proxywatch.visits.site_stats import is_seldom_opened, is_well_known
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
# No person asks again in this many different minutes of the span without getting anything.
RETRY_MINUTES, RETRY_SPAN = 5, 30 * MINUTE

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


def is_embedded() -> pl.Expr:
    """Over a VISIT and its SITE_STATS. It is null where only the lines before it can tell: see `PageOrPart`."""
    hint = pl.col("page_hint")
    # A few hundred requests don't outweigh a log that says this one is a page.
    overruled = (hint >= PAGE) & ~pl.col("inferred") & (pl.col("requests") < 500)
    return (
        pl.when((is_seldom_opened() & ~overruled) | (hint == PART))
        .then(True)
        .when((hint >= PAGE) & ~pl.col("visit_refused") & is_well_known())
        .then(False)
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


def is_retried(suspects: pl.DataFrame) -> pl.Series:
    """Marks a whole streak of refusals, its first included, where the client keeps asking minute after minute."""
    client, site, page_hint, allowed = (
        suspects[name].to_numpy() for name in ("client", "site", "page_hint", "allowed")
    )
    minute = suspects["start"].to_numpy() // MINUTE
    # An attempt is all that one client asks of one site in one minute. They are numbered in that order.
    order = np.lexsort((minute, site, client))
    attempt = np.empty(len(order), np.intp)
    attempt[order] = runs(client[order], site[order], minute[order])

    is_refusal = ~allowed & (page_hint != WITHIN)
    refused, firsts = np.unique(attempt[is_refusal], return_index=True)
    client, site, minute = (column[is_refusal][firsts] for column in (client, site, minute))
    long_pauses = np.cumsum(np.diff(minute, prepend=0) > RETRY_SPAN // MINUTE // RETRY_MINUTES)
    streak = runs(client, site, long_pauses)
    # A person may go on reloading a page for a while.
    is_page = np.isin(refused, attempt[is_refusal & (page_hint == PAGE)])
    is_too_long = np.bincount(streak)[streak] > np.where(is_page, 3 * RETRY_MINUTES, RETRY_MINUTES)
    return pl.Series(np.isin(attempt, refused[is_too_long]))


_NEXT_TO_NOTHING = 10_000  # bytes
_ARRIVALS_NEEDED, _ARRIVALS_ASKED = 4, 16
# A client's minute at a listed site: its first visit's place in the timeline and in the log, and where in the log it
# first got something.
_MINUTE = np.dtype([(name, "<i8") for name in ("client", "minute", "index", "position", "served_at")])


class PageOrPart:
    """Goes by only the lines logged before a visit: the page that an advert belongs to may be a tunnel still open.

    `records` are the visits about to join the recent past, and `hits` those of them that may be asked about.
    """

    def __init__(self, recent: Recent, records: Records, hits: pl.DataFrame) -> None:
        self._recent = recent
        self._records = records
        self._rows = hits["row"].to_numpy()
        self._little_known = set(hits["site_id"].filter(~hits["well_known"]).unique())

    def is_part_or_retry(self, row: int) -> bool:
        index, visit = self._places[row], self._records[row]
        if visit["downloaded"] >= LARGE_DOWNLOAD and not visit["inferred"]:
            return False
        if visit["page_hint"] < PAGE and self._follows_other_site(index, PAUSE, as_of=index):
            return True
        earlier = self._earlier_minutes(index, int(visit["site"]), int(visit["start"]) // MINUTE)
        if not visit["inferred"] and self._is_retry(index, earlier[earlier["client"] == visit["client"]]):
            return True
        if visit["site"] not in self._little_known or (visit["page_hint"] == WITHIN and not visit["inferred"]):
            return False
        # HTML that follows another page at once may be a frame, and a referer may be one at any time. Neither says
        # enough alone, so the other clients who reached this site decide.
        gap = INSTANT if visit["page_hint"] == PAGE else PAUSE
        follows = self._follows_other_site(index, gap, as_of=index)
        if visit["page_hint"] == PAGE and not follows:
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
        served_at = np.full(len(firsts), FOREVER)
        np.minimum.at(served_at, which[served], positions[served])
        order = np.lexsort((firsts, visits["site"][firsts]))
        firsts = firsts[order]
        each = visits["client"][firsts], columns["minute"][firsts], listed[firsts], positions[firsts], served_at[order]
        entries = np.column_stack(each).view(_MINUTE).ravel()
        sites, starts = np.unique(visits["site"][firsts], return_index=True)
        return dict(zip(sites.tolist(), np.split(entries, starts[1:]), strict=True))

    @cached_property
    def _relevant(self) -> tuple[Records, NDArray[np.intp]]:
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
