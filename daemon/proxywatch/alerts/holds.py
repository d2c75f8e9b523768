"""What holds an alert back. Each hit that raises none is counted under the first rule that applies to it."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from proxywatch.alerts.behaviour.finding import INFECTION, Finding
from proxywatch.alerts.deduplicator import Deduplicator
from proxywatch.alerts.hit import Chosen, Hit, Hits, Waiting
from proxywatch.base.times import DAY, FOREVER
from proxywatch.lists.kinds import GRAVE_KINDS
from proxywatch.models.detectors.features import may_send_data
from proxywatch.names.sites import site_or_address
from proxywatch.names.world import HELP, MAY_HELP
from proxywatch.visits.pages import HINDSIGHT, PageOrPart
from proxywatch.visits.site_stats import in_wide_use, stats_of

MAX_MODEL_ALERTS_PER_WINDOW = 3  # for one machine


class Hold(NamedTuple):
    words: str
    applies: pl.Expr | None = None  # over a hit; None where it goes by the hits before it, in `Chooser`


_by_model = ~pl.col("listed")
_own = _by_model & ~pl.col("inferred")

HOLDS = {
    "help_site": Hold(
        "it seems to be a help or health site, and nobody is named for visiting one",
        (pl.col("role") == HELP) | ((pl.col("role") == MAY_HELP) & pl.col("by_bpn")),
    ),
    "history": Hold(
        "it was in the logs when they were first seen, which is learnt from without alerting", pl.col("history")
    ),
    "exempt": Hold("its client is in a group that may use it", pl.col("exempt")),
    "allowlisted": Hold(
        "it was allowlisted", _by_model & (pl.col("allowlisted") | (pl.col("inferred") & pl.col("referer_allowlisted")))
    ),
    "rejected": Hold("it had been rejected as a proposal", _by_model & pl.col("rejected")),
    "known_host": Hold("a known host had only moved to another address", _by_model & ~pl.col("is_new_host")),
    "wide_use": Hold("its site is in wide use here, and the models don't alert on such a site", _own & pl.col("wide")),
    "established": Hold(
        "it is established in the world, and the models don't alert on such a site", _own & pl.col("familiar")
    ),
    "nothing_sent": Hold(
        "its first request was odd, but showed no sign of sending data",
        _by_model & ~pl.col("by_bpn") & ~may_send_data(),
    ),
    "flagged_before": Hold(
        "it is new again only because its first alert has expired", _own & pl.col("flagged_long_ago")
    ),
    "advert": Hold("it is an advert or a tracker, and those are reported once a day"),
    "retry": Hold("a program kept retrying it, and that is reported once a day"),
    "repeat": Hold("its client had already been named for it"),
    "part": Hold("it was only part of another page, and that is reported once a day"),
    "infected": Hold("its machine had already been named as probably infected"),
    "limit": Hold("its machine had raised too many model alerts in a window"),
}
_FIRST_HOLD = pl.coalesce(
    pl.when(hold.applies).then(pl.lit(name)) for name, hold in HOLDS.items() if hold.applies is not None
)

# A site, a name, the start of a day, a rule, a machine, and a user or ''.
HeldKey = tuple[str, str, int, str, str, str]


def with_site_facts(
    hits: pl.DataFrame, sites: pl.DataFrame, rejected: list[str], history_start: int, expired_before: int
) -> pl.DataFrame:
    """Adds what the rules need of each hit's SITE_STATS and of the admin's decisions."""
    facts = stats_of(hits["site_id"], sites).select_seq(
        wide=in_wide_use(history_start),
        flagged_long_ago=pl.col("flagged_at") < expired_before,
        rejected=pl.col("name").is_in(rejected),  # a tenant's own name, where `own_site` is its hosting service
    )
    is_rejected = pl.col("own_site").is_in(rejected) | pl.col("host").is_in(rejected)
    return hits.hstack(facts).with_columns_seq(rejected=is_rejected | (pl.col("rejected") & ~pl.col("inferred")))


# What nobody opened alerts once a day, for everyone together.
_SUMMED_UP = ("advert", "retry", "part")


@dataclass(slots=True, eq=False)
class _Repeats:
    """A hit that is held back, with those of its group that start between these times."""

    hit: Hit
    rule: str
    low: int
    high: int
    uncounted: int = 0


class Chooser:
    """Takes hits in log order, and those that wait at the line where their time is up. So cuts change nothing."""

    def __init__(self, earlier: Deduplicator, page_or_part: PageOrPart) -> None:
        self.chosen: list[Chosen | Finding] = []
        self.held: Counter[HeldKey] = Counter()
        self._earlier = earlier
        self._page_or_part = page_or_part
        self._waiting: list[tuple[float, int, Waiting | Finding]] = []  # a heap, by row and then by arrival
        self._arrivals = itertools.count()
        self._uncounted: list[_Repeats] = []

    def take(self, waiting: list[Waiting], frame: pl.DataFrame, findings: list[Finding]) -> list[Waiting]:
        """Returns those that still wait."""
        for one in waiting:
            self._wait(one)
        # A finding goes before the hit of its own line, and so can stand for it.
        for finding in findings:
            heapq.heappush(self._waiting, (finding.row - 0.5, next(self._arrivals), finding))
        are_retries = pl.Series("is_retry", self._page_or_part.are_retries(frame["row"].to_numpy()))
        hits = Hits(frame, frame.select_seq(_FIRST_HOLD.alias("rule")).to_series(), are_retries)
        latest: list[_Repeats | None] = [None] * len(hits.more)
        for place, (row, start, group) in enumerate(zip(hits.rows, hits.starts, hits.groups, strict=True)):
            if self._waiting and self._waiting[0][0] < row:
                self._judge_those_due(row)
            if not ((repeats := latest[group]) and repeats.low <= start <= repeats.high):
                repeats = latest[group] = self._take_hit(hits[place], *hits.more[group])
            if repeats:
                if not repeats.uncounted:
                    self._uncounted.append(repeats)
                repeats.uncounted += 1
        self._judge_those_due(FOREVER)
        self._count_repeats()
        return [one for *_, one in sorted(self._waiting) if isinstance(one, Waiting)]

    def _take_hit(self, hit: Hit, rule: str | None, is_retry: bool) -> _Repeats | None:
        """Judges it, unless a rule holds it back that will hold those like it too."""
        day = hit.start // DAY * DAY
        if rule:
            return _Repeats(hit, rule, day, day + DAY - 1)
        seems = "advert" if hit.kind == "adverts" else "retry" if is_retry else None
        if seems and hit.kind not in GRAVE_KINDS:
            rule, span = seems, self._earlier.names_entry(hit)
        else:
            rule, span = "repeat", self._earlier.names_client(hit)
        if span:
            return _Repeats(hit, rule, max(span[0], day), min(span[1], day + DAY - 1))
        if seems:
            self._raise(hit, seems)
        elif hit.listed:
            self._judge_listed(hit)
        else:
            self._judge_flagged(hit)
        return None

    def _judge_flagged(self, hit: Hit) -> None:
        if self._earlier.has_finding(hit.machine, INFECTION, hit.start, 2 * DAY):
            self._hold(hit, "infected")
        elif self._earlier.model_alerts_around(hit) < MAX_MODEL_ALERTS_PER_WINDOW:
            self._raise(hit)
        else:
            self._hold(hit, "limit")

    def _judge_listed(self, hit: Hit) -> None:
        is_opened = self._page_or_part.is_opened(hit, hit.row)
        if hit.kind in GRAVE_KINDS:
            self._raise(hit, None if is_opened else "part")
        elif is_opened is None:
            self._wait(Waiting(hit, alerted=False))
        else:
            self._conclude(hit, is_opened)
            if is_opened and not hit.inferred and not self._page_or_part.is_embedded(hit):
                self._wait(Waiting(hit, alerted=True))

    def _wait(self, one: Waiting) -> None:
        row = max(one.hit.row, 0)
        due = self._page_or_part.reached_at(one.hit.time + HINDSIGHT, row)
        if one.alerted:
            due = min(due, max(row, self._page_or_part.shown_as_part_at(one.hit)))
        heapq.heappush(self._waiting, (due, next(self._arrivals), one))

    def _judge_those_due(self, before_row: int) -> None:
        while self._waiting and self._waiting[0][0] < before_row:
            due, _, one = heapq.heappop(self._waiting)
            if isinstance(one, Finding):
                self._judge_finding(one)
                continue
            row, (hit, alerted) = int(due), one
            if alerted:
                if self._page_or_part.shown_as_part_at(hit) <= row:
                    self._page_or_part.note_part(hit)
            elif self._earlier.names_client(hit):
                self._hold(hit, "repeat")
            else:
                self._conclude(hit, self._page_or_part.was_opened(hit, row))

    def _judge_finding(self, finding: Finding) -> None:
        machine, user, start = (finding.visit[name] for name in ("machine", "user", "start"))
        is_repeat = any(self._earlier.has_finding(machine, kind, start, DAY - 1) for kind in {INFECTION, finding.kind})
        if rule := "history" if finding.visit["history"] else "repeat" if is_repeat else None:
            site = finding.main.site
            self.held[site_or_address(site), site, start // DAY * DAY, rule, machine, user or ""] += 1
        else:
            self.chosen.append(finding)
            self._earlier.add_finding(machine, finding.kind, start)

    def _conclude(self, hit: Hit, is_opened: bool) -> None:
        if is_opened:
            self._raise(hit)
            return
        self._page_or_part.note_part(hit)
        if self._earlier.names_entry(hit):
            self._hold(hit, "part")
        else:
            self._raise(hit, "part")

    def _raise(self, hit: Hit, seems: str | None = None) -> None:
        repeats = 0
        if seems or hit.kind in GRAVE_KINDS:  # these come once a day, with a count
            self._count_repeats()
            repeats = self._earlier.take_unreported(hit, everyone=hit.kind not in GRAVE_KINDS)
        self.chosen.append(chosen := Chosen(hit, seems, 1 + repeats))
        self._earlier.add(chosen)

    def _count_repeats(self) -> None:
        for one in self._uncounted:
            self._hold(one.hit, one.rule, one.uncounted)
            one.uncounted = 0
        self._uncounted.clear()

    def _hold(self, hit: Hit, rule: str, times: int = 1) -> None:
        who = ("", "") if rule == "help_site" else (hit.machine, hit.user or "")
        self.held[hit.site, hit.name, hit.start // DAY * DAY, rule, *who] += times
        if rule in _SUMMED_UP or (rule == "repeat" and hit.kind in GRAVE_KINDS):
            self._earlier.count_unreported(hit, everyone=rule in _SUMMED_UP, times=times)
