"""Gathers what the report says, and writes the page."""

import math
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from proxywatch.base.times import DAY, HOUR, milliseconds, to_the_minute
from proxywatch.config.schema import Config
from proxywatch.names.coverage import covers
from proxywatch.names.sites import site_or_address
from proxywatch.proposals.proposal import Proposal
from proxywatch.review.chart import chart_alerts
from proxywatch.review.machines import LEAST_REFUSALS, machines_to_check
from proxywatch.review.proposals import most_important, pending_proposals
from proxywatch.review.status import read_status
from proxywatch.review.story import Subject, tell_stories
from proxywatch.review.templates import Filters, render
from proxywatch.store import usage
from proxywatch.store.decisions import Decision, read_decisions
from proxywatch.store.state import State, reading
from proxywatch.store.window_visits import window_visits_to

_STORIES_TOLD = 10
_ROWS_SHOWN = 10


class Download(NamedTuple):
    target: str
    category: str | None
    status: str  # listed, approved or proposed
    size: float


def write_report(config: Config, period: timedelta, anonymous: bool) -> str:
    with reading(config.state_dir) as state:
        has_read = state and state.note("log_time") is not None
        findings = _findings(state, config, *_span(state, milliseconds(period))) if state and has_read else None
    filters: Filters = {
        "minute": lambda time: to_the_minute(time, config.zone),
        "as_on_the_axis": to_the_minute,
        "who": _pseudonyms() if anonymous else str,
    }
    return render(
        "report.html", filters, found=findings, status=read_status(config), anonymous=anonymous, zone=config.timezone
    )


def _span(state: State, period: int) -> tuple[int, int]:
    """The log's clock trails its very last lines, and the logs may not go back a whole period."""
    now = state.note("log_time")
    earliest = (now - period) // HOUR * HOUR
    times = [now, *usage.span_of_records(state, earliest, now + period)]
    return max(earliest, min(state.note("history_start", now), *times) // HOUR * HOUR), max(times)


def _findings(state: State, config: Config, since: int, until: int) -> dict[str, Any]:
    pending = pending_proposals(state, config)
    groups = most_important(pending, _STORIES_TOLD)
    subjects = [Subject.of(group[0]) for group in groups]
    shown = {proposal.target for group in groups for proposal in group}
    decisions = read_decisions(config.state_dir)
    downloads = _downloads(state, since, pending, decisions)
    return {
        "since": since,
        "until": until,
        "pending": len(pending),
        "proposals": list(zip(groups, tell_stories(state, subjects, 1), strict=True)),
        "more_proposals": [proposal for proposal in pending if proposal.target not in shown],
        "chart": chart_alerts(state, since, until, config.zone),
        "day": DAY,
        "hours": (until - since) // HOUR + 1,
        "downloads": downloads,
        "downloaded": math.fsum(download.size for download in downloads),
        "to_check": machines_to_check(state, since, decisions),
        "least_refusals": LEAST_REFUSALS,
        "rows_shown": _ROWS_SHOWN,
    }


def _downloads(state: State, since: int, pending: list[Proposal], decisions: list[Decision]) -> list[Download]:
    """A listed site's bytes are all counted. Before it is listed, only those in follow-up windows are known."""
    known = {one.target: (one.category, "proposed") for one in pending}
    known |= {one.target: (one.category, "approved") for one in decisions if one.verdict == "approved"}
    sizes: dict[str, float] = defaultdict(float)
    targets_by_site = defaultdict(list)
    for target in sorted(known, key=len):
        targets_by_site[site_or_address(target)].append(target)
    for visit in window_visits_to(state, targets_by_site):
        name = visit.host or visit.site
        owner = next((target for target in targets_by_site[visit.site] if covers(target, name)), None)
        if owner and visit.start >= since:
            sizes[owner] += visit.downloaded
    for entry, category, size in usage.served_by_listed(state, since):
        known.setdefault(entry, (category, "listed"))
        sizes[entry] += size
    downloads = [Download(target, *known[target], size) for target, size in sizes.items() if size > 0]
    return sorted(downloads, key=lambda download: (-download.size, download.target))


def _pseudonyms() -> Callable[[str], str]:
    """Numbers clients in the order that the page mentions them, which says nothing of who they are."""
    numbers: dict[str, int] = {}
    return lambda who: f"client {numbers.setdefault(who, len(numbers) + 1)}"
