"""The signs of infection in one machine's latest calls. A strength of 1 is the built-in bound."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from proxywatch.alerts.behaviour.calls import Calls
from proxywatch.base.frames import Numbers
from proxywatch.base.times import HOUR, SECOND

KEPT_CALLS = 256
EXAMINED_EVERY = 16
# A beat that hides among other calls takes longer to find, and is looked for less often. Such calls add up sooner.
_SEARCHED_EVERY = 64

# A beat takes this many calls on time, and one more for each of these spans in its period: updaters beat slowly.
_BEAT_CALLS, _ONE_MORE_FOR = 60, 20 * SECOND
# Of requests at random times, a quarter fall within this jitter of their median gap.
_JITTER, _ON_TIME_SHARE = 0.4, 0.65
# Requests this close together are one call. A period must be four times that, or random gaps would pass for steady.
_ONE_CALL = (SECOND // 2, 8 * SECOND)
_REQUESTS_A_CALL = (2, 3, 4)
_PERIOD_FROM_LAST = 48

# So many different destinations within the span, away from browsing. One that is odd counts twice more, even near it.
_SPRAY, _SWEEP, _SPREAD_SPAN, _ODD = 60, 80, 2 * HOUR, 2
_ODD_SHARE = 0.25


class Sign(NamedTuple):
    name: str
    strength: float
    places: Numbers  # of its calls
    amount: int  # a beat's period, or how many destinations or bytes
    habit: int = 0  # the most that the machine had shown before


class Screen(NamedTuple):
    """Which signs an examination has to look for. Nearly always there are none."""

    beat: bool
    spread: bool


def screen(calls: Calls, ends: Numbers, sizes: Numbers, counts: Numbers, least: float) -> list[Screen]:
    """Takes many examinations at once, each of so many calls up to an end, by a machine that has made `counts`."""
    start, site = np.ascontiguousarray(calls["start"]), np.ascontiguousarray(calls["site"])
    may_beat = sizes >= _BEAT_CALLS * least
    rows = np.flatnonzero(may_beat & (counts % _SEARCHED_EVERY != 0))
    last = np.sort(start[ends[rows, None] - np.arange(1, EXAMINED_EVERY + 1)])
    may_beat[rows] = list(map(_usual_gap, np.diff(last).tolist()))

    weight = (calls["odd"] | ~calls["near_browsing"]) + _ODD * calls["odd"].astype(np.int8)
    so_far = np.append(0, np.cumsum(weight))
    may_spread = so_far[ends] - so_far[ends - sizes] >= _SPRAY * least
    for some in np.array_split(rows := np.flatnonzero(may_spread), 1 + len(rows) // 256):
        places = ends[some, None] - (back := np.arange(1, KEPT_CALLS + 1))
        lately = abs(start.take(places, mode="clip") - start[places[:, :1]]) <= _SPREAD_SPAN
        weights = weight.take(places, mode="clip") * (lately & (back <= sizes[some, None]))
        sites = np.sort(site.take(places, mode="clip") * (weights > 0))
        distinct = np.count_nonzero(sites[:, 1:] != sites[:, :-1], axis=1) + 1
        may_spread[some] = np.minimum(distinct * (1 + _ODD), weights.sum(axis=1)) >= _SPRAY * least
    return list(map(Screen, may_beat.tolist(), may_spread.tolist()))


def examine(calls: Calls, sought: Screen, least: float) -> list[Sign]:
    """Gives the strongest beat, spray and sweep that go on into the last calls, if they are at least that strong."""
    signs = []
    if sought.beat:
        signs += sorted(_beats(calls, int(_BEAT_CALLS * least)), key=lambda sign: sign.strength)[-1:]
    if sought.spread:
        lately = np.flatnonzero(abs(calls["start"] - calls["start"][-1]) <= _SPREAD_SPAN)
        bare = calls["bare"][lately]
        signs += [*_spread("spray", calls, lately[~bare], _SPRAY), *_spread("sweep", calls, lately[bare], _SWEEP)]
    return [sign for sign in signs if sign.strength >= least]


def _spread(name: str, calls: Calls, places: Numbers, bound: int) -> Iterator[Sign]:
    firsts = places[np.unique(calls["site"][places], return_index=True)[1]]
    odd, alone = calls["odd"], ~calls["near_browsing"]
    # Any heavy browsing meets a few odd names.
    odd = odd & (odd[firsts].sum() >= _ODD_SHARE * len(firsts))
    if len(own := places[(alone | odd)[places]]) and own[-1] >= len(calls) - EXAMINED_EVERY:
        weight = int(alone[firsts].sum() + _ODD * odd[firsts].sum())
        yield Sign(name, weight / bound, own, len(np.unique(calls["site"][own])))


def _beats(calls: Calls, fewest: int) -> Iterator[Sign]:
    """Looks at each destination, at all in turn, and at all side by side."""
    start, small = calls["start"], np.flatnonzero(~calls["bulky"])
    in_time = small[np.argsort(start[small], kind="stable")]
    by_site = in_time[np.argsort(calls["site"][in_time], kind="stable")]
    sites = calls["site"][by_site]
    for site in set(sites[fewest:][sites[fewest:] == sites[:-fewest]].tolist()):
        own = by_site[sites == site]
        yield from _beat(start, own[:-1], own[1:], fewest)
        # Each call may be a few requests, as in asking for orders and then answering. Sums of random gaps vary less.
        for each in (own[::-stride][::-1] for stride in _REQUESTS_A_CALL if len(own) >= stride * fewest):
            beats = _beat(start, each[:-1], each[1:], fewest, _JITTER / 2)
            # A steady stream has a call in every second, which would pass for a quick beat.
            yield from (beat for beat in beats if beat.amount > _ONE_CALL[-1])
    again = np.flatnonzero(sites[1:] == sites[:-1])
    if len(sites) - len(again) > 1:
        yield from _beat(start, in_time[:-1], in_time[1:], fewest)
    # This counts half, as several programs may each call their own service at the same round period.
    if len(sites) - len(again) > 2 and len(again) >= 2 * fewest:
        again = again[np.argsort(start[by_site[again + 1]], kind="stable")]
        for beat in _beat(start, by_site[again], by_site[again + 1], fewest):
            yield beat._replace(strength=beat.strength / 2)


def _beat(start: Numbers, earlier: Numbers, later: Numbers, fewest: int, jitter: float = _JITTER) -> Iterator[Sign]:
    """Takes pairs of calls in order of time. The beat is the longest last stretch in which most gaps are on time."""
    all_gaps = start[later] - start[earlier]
    for shortest in _ONE_CALL:
        if len(gaps := all_gaps[is_apart := all_gaps > shortest]) < fewest:
            return
        if (period := _usual_gap(gaps[-_PERIOD_FROM_LAST:].tolist())) < 4 * shortest:
            continue
        beats = gaps[::-1] / period
        on_time = abs(beats - 1) <= jitter
        # A call that was missed says nothing either way.
        missed = (beats > 1.5) & (abs(beats - beats.round()) <= 0.1)
        so_far = np.cumsum(on_time)
        if len(steady := np.flatnonzero(so_far >= _ON_TIME_SHARE * np.cumsum(~missed))):
            own = later[is_apart][::-1][: steady[-1] + 1][(on_time | missed)[: steady[-1] + 1]]
            if own.max() >= len(start) - EXAMINED_EVERY:
                yield Sign("beat", int(so_far[steady[-1]]) / (_BEAT_CALLS + period / _ONE_MORE_FOR), own, period)


def _usual_gap(gaps: list[int]) -> int:
    """Returns the median, or 0 unless half of them are near it."""
    gaps.sort()
    median = gaps[len(gaps) // 2]
    near = bisect_right(gaps, median * (1 + _JITTER)) - bisect_left(gaps, median * (1 - _JITTER))
    return median if near * 2 >= len(gaps) else 0
