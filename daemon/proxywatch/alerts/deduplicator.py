"""What the admin has already been told, around the time of some hits.

Alerts are told apart by their site and the list's entry, so two hosts of one platform don't hide each other. Hearing
that a site was refused doesn't cover hearing that it got through, so `info` covers only `info`.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from typing import Protocol

import numpy as np
import polars as pl

from proxywatch.alerts.hit import Chosen, Hit
from proxywatch.base.frames import where
from proxywatch.base.times import DAY

_ANY_USER = object()

# A site, the list's entry, and a machine and a user, which are '' for everyone.
RepeatKey = tuple[str, str, str, str]
# The earliest and the latest start that one alert covers.
Span = tuple[int, int]


class EarlierAlerts(Protocol):
    """Alerts whose requests started between `low` and `high`. The entry of a model's alert is ''."""

    def naming(
        self, sites: list[str], machines: list[str], low: int, high: int
    ) -> list[tuple[int, str, str, str, str | None, str]]:
        """Returns the start, site, entry, machine, user and severity of each that is no summary."""

    def each_day_on(self, site: str, entry: str, low: int, high: int) -> list[tuple[int, str]]:
        """Returns the start and severity of at least the first and last of each day."""

    def by_models_for(self, machine: str, low: int, high: int) -> list[int]: ...

    def findings_on(self, machine: str, kind: str) -> list[int]:
        """Returns when each was made."""

    def take_unreported(self, key: RepeatKey) -> int: ...


class Deduplicator:
    """`hits` has the `site`, `machine`, `kind` and `start` of all that will be asked about."""

    def __init__(self, earlier: EarlierAlerts, hits: pl.DataFrame, window: int) -> None:
        self.unreported: Counter[RepeatKey] = Counter()  # hits since the last alert that the store has yet to count
        self._earlier = earlier
        self._window = window
        self._low, self._high = (int(end(hits["start"].to_numpy())) if len(hits) else 0 for end in (np.min, np.max))
        self._starts: dict[tuple[object, ...], list[int]] = defaultdict(list)  # each in order
        self._loaded: set[tuple[str, ...]] = set()
        daily = hits["site"].is_in(
            hits["site"].filter(~hits["kind"].is_in(["policy", "adverts"]).fill_null(False)).implode()
        )
        for some, span in ((where(hits, daily), DAY), (where(hits, ~daily), window)):
            sites, machines = (some[name].unique().to_list() for name in ("site", "machine"))
            for alert in earlier.naming(sites, machines, self._low - span, self._high + span):
                self._add_naming(*alert)

    def names_client(self, hit: Hit) -> Span | None:
        """Within a window for a policy site, and otherwise within a day: those are for a person to act on."""
        key = hit.site, hit.listed_as or "", hit.severity != "info", hit.machine
        span = self._covering((*key, hit.user), hit.start, self._window if hit.kind == "policy" else DAY - 1)
        # A proxy logs some of a person's requests before it has asked who they are.
        return span or self._covering((*key, None if hit.user else _ANY_USER), hit.start, self._window)

    def names_entry(self, hit: Hit) -> Span | None:
        """For any client, within a day."""
        self._load_entry(hit)
        return self._covering((hit.site, hit.listed_as, hit.severity != "info"), hit.start, DAY - 1)

    def model_alerts_around(self, hit: Hit) -> int:
        if (key := (hit.machine,)) not in self._loaded:
            self._loaded.add(key)
            span = self._low - self._window, self._high + self._window
            self._starts[key] = sorted(self._earlier.by_models_for(hit.machine, *span))
        return self._count(key, hit.start, self._window)

    def has_finding(self, machine: str, kind: str, start: int, span: int) -> bool:
        if (key := ("finding", machine, kind)) not in self._loaded:
            self._loaded.add(key)
            self._starts[key] = sorted(self._earlier.findings_on(machine, kind))
        return self._count(key, start, span) > 0

    def add_finding(self, machine: str, kind: str, start: int) -> None:
        insort(self._starts["finding", machine, kind], start)

    def add(self, chosen: Chosen) -> None:
        hit = chosen.hit
        if not chosen.is_summary:
            self._add_naming(hit.start, hit.site, hit.listed_as or "", hit.machine, hit.user, hit.severity)
        if hit.listed:
            self._add((hit.site, hit.listed_as), hit.severity, (), hit.start)
        else:
            insort(self._starts[hit.machine,], hit.start)

    def count_unreported(self, hit: Hit, everyone: bool, times: int) -> None:
        self.unreported[_repeat_key(hit, everyone)] += times

    def take_unreported(self, hit: Hit, everyone: bool) -> int:
        key = _repeat_key(hit, everyone)
        return self.unreported.pop(key, 0) + self._earlier.take_unreported(key)

    def _load_entry(self, hit: Hit) -> None:
        if (key := (hit.site, hit.listed_as or "")) not in self._loaded:
            self._loaded.add(key)
            for start, severity in self._earlier.each_day_on(*key, self._low - DAY, self._high + DAY):
                self._add(key, severity, (), start)

    def _add_naming(self, start: int, site: str, entry: str, machine: str, user: str | None, severity: str) -> None:
        for who in (user, _ANY_USER):
            self._add((site, entry), severity, (machine, who), start)

    def _add(self, what: tuple[object, ...], severity: str, who: tuple[object, ...], start: int) -> None:
        for is_loud in {False, severity != "info"}:
            insort(self._starts[*what, is_loud, *who], start)

    def _covering(self, key: tuple[object, ...], start: int, reach: int) -> Span | None:
        starts = self._starts.get(key, ())
        if (place := bisect_right(starts, start + reach)) and starts[place - 1] >= start - reach:
            return starts[place - 1] - reach, starts[place - 1] + reach
        return None

    def _count(self, key: tuple[object, ...], start: int, span: int) -> int:
        starts = self._starts.get(key)
        return bisect_right(starts, start + span) - bisect_left(starts, start - span) if starts else 0


def _repeat_key(hit: Hit, everyone: bool) -> RepeatKey:
    return hit.site, hit.name, "" if everyone else hit.machine, "" if everyone else hit.user or ""
