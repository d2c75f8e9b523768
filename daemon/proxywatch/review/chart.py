"""Alerts over time as bars, for the report and the console."""

import math
from datetime import timedelta, tzinfo
from typing import NamedTuple

from proxywatch.alerts.alert import SEVERITIES
from proxywatch.base.times import DAY, HOUR, in_zone, milliseconds
from proxywatch.store.state import State
from proxywatch.store.usage import alerts_by_time

_MOST_BARS, _MOST_LABELS = 90, 8
_QUARTER = HOUR // 4  # every zone is a whole number of these from UTC


class Bar(NamedTuple):
    start: int  # as the zone's clocks show it, so it is to be written out as UTC
    counts: dict[str, int]  # by severity, the gravest first
    labelled: bool


class Chart(NamedTuple):
    bars: list[Bar]
    step: int
    top: int  # of the axis; even, so that it has a whole middle

    def total(self, severity: str) -> int:
        return sum(bar.counts[severity] for bar in self.bars)


def chart_alerts(state: State, since: int, until: int, zone: tzinfo) -> Chart:
    def local(time: int) -> int:
        return time + milliseconds(in_zone(time, zone).utcoffset() or timedelta())

    step = _round_span((until - since) / _MOST_BARS)
    first = local(since) // step * step
    starts = range(first, local(until) + 1, step)
    between_labels = _round_span(max(step, (until - since) / _MOST_LABELS))
    between_labels = math.ceil(between_labels / step) * step
    bars = [Bar(start, dict.fromkeys(SEVERITIES, 0), start % between_labels == 0) for start in starts]
    for quarter, severity, count in alerts_by_time(state, since, until + step, _QUARTER):
        if 0 <= (place := (local(quarter * _QUARTER) - first) // step) < len(bars):
            bars[place].counts[severity] += count
    return Chart(bars, step, _round_count(max(sum(bar.counts.values()) for bar in bars)))


def _round_span(least: float) -> int:
    return next((hours * HOUR for hours in (1, 2, 3, 6, 12) if hours * HOUR >= least), math.ceil(least / DAY) * DAY)


def _round_count(least: int) -> int:
    unit = 10 ** (len(str(least)) - 1)
    return int(next(unit * times for times in (2, 4, 6, 8, 10) if unit * times >= least))
