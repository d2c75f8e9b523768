"""What a machine has been found doing, in words that an admin can act on."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from proxywatch.alerts.alert import BEHAVIOUR, Alert, alert_id
from proxywatch.alerts.behaviour.calls import FAMILIAR_MACHINES, Calls
from proxywatch.alerts.behaviour.loads import LOADS
from proxywatch.alerts.behaviour.signs import Sign
from proxywatch.alerts.behaviour.watch import Summary
from proxywatch.alerts.hit import Filing
from proxywatch.base.times import SECOND, in_words
from proxywatch.base.words import counted, in_bytes, some_of
from proxywatch.names.sites import site_or_address

# Findings of one kind repeat at most daily. The kind stands in for a list's entry, so it is no host name.
INFECTION, LOAD = "(infection)", "(load)"
_NAMED = 3


class Destination(NamedTuple):
    site: str
    host: str | None
    ip: str | None


@dataclass(frozen=True)
class Finding:
    summary: Summary
    visit: Mapping[str, Any]  # the VISIT at which it was made
    look_up: Callable[[int, int], Destination]  # takes the `site` and `destination` of a call

    @property
    def row(self) -> int:
        return self.summary.row

    @property
    def kind(self) -> str:
        """Tunnels, and uploads to a site that many here use, are only a load. Anything else suggests an infection."""
        harmless = set(LOADS) if self.summary.callers >= FAMILIAR_MACHINES else set(LOADS) - {"upload"}
        return LOAD if all(sign.name in harmless for sign in self.summary.signs) else INFECTION

    @cached_property
    def main(self) -> Destination:
        return self._destination(self._strongest, self._sites(self._strongest)[0])

    @property
    def filed_as(self) -> Filing:
        return Filing(
            self.visit["start"], self.visit["machine"], site_or_address(self.main.site), False, self.kind, False
        )

    def calls_to_propose(self) -> list[tuple[int, int, int]]:
        """Gives the site, destination and start of the first call to each name that it speaks against.

        Most names in a spray are innocent: they are what the machine was told to attack or to click on.
        """
        firsts: dict[int, tuple[int, int, int]] = {}
        for sign in self.summary.signs if self.kind == INFECTION else ():
            if sign.name in ("beat", "upload"):
                calls = self.summary.calls[sign.places]
                counts = Counter(calls["site"].tolist())
                for start, site, destination, _, bare, *_ in sorted(calls.tolist()):
                    # Names that the beat rotates through repeat, and a stray visit that falls on it doesn't.
                    if not bare and counts[site] >= max(min(2, len(calls)), max(counts.values()) / 4):
                        firsts.setdefault(site, (site, destination, start))
        return list(firsts.values())

    def new_calls(self) -> Calls:
        """Those that were in no earlier finding."""
        places = np.unique(np.concatenate([sign.places for sign in self.summary.signs]))
        return np.asarray(self.summary.calls[places[places >= self.summary.unreported]])

    def as_alert(self) -> Alert:
        visit, main = self.visit, self.main
        calls = self.summary.calls[self._strongest.places]
        return Alert(
            **{name: visit[name] for name in ("time", "source", "client", "user")},
            host=main.host,
            ip=main.ip,
            site=site_or_address(main.site),
            id=alert_id(visit["time"], visit["machine"], self.kind),
            inferred=False,
            outcome="allowed" if calls["allowed"].any() else "failed" if calls["odd"].all() else "denied",
            severity="medium",
            urgent=self.kind == INFECTION,
            detected_by=(BEHAVIOUR,),
            scores=(None, None),
            category=None,
            count=len(calls),
            reason="; ".join(clause for sign in self.summary.signs for clause in self._clauses(sign)),
        )

    @property
    def _strongest(self) -> Sign:
        return max(self.summary.signs, key=lambda sign: sign.strength)

    def _sites(self, sign: Sign) -> list[int]:
        """The most called first."""
        counts = Counter(self.summary.calls["site"][sign.places].tolist()).most_common()
        # A stray visit may fall on the beat of one site.
        is_one = sign.name == "beat" and counts[0][1] >= 0.9 * len(sign.places)
        return [site for site, _ in counts[: 1 if is_one else None]]

    def _destination(self, sign: Sign, site: int) -> Destination:
        """The first that was called on this site."""
        calls = self.summary.calls[sign.places]
        return self.look_up(site, int(calls["destination"][(calls["site"] == site).argmax()]))

    def _clauses(self, sign: Sign) -> Iterator[str]:
        calls, ids = self.summary.calls[sign.places], self._sites(sign)
        calls, sites = calls[np.isin(calls["site"], ids)], [self._destination(sign, site).site for site in ids[:_NAMED]]
        span = in_words(int(calls["start"].max() - calls["start"].min()) / SECOND)
        where = some_of(sites, _NAMED, total=len(ids))
        if sign.name == "beat":
            yield f"has called {where} every {in_words(sign.amount / SECOND)} for {span}"
        elif sign.name in ("spray", "sweep"):
            what = "unfamiliar names" if sign.name == "spray" else "bare addresses"
            yield f"has tried {sign.amount:,} {what} in {span}, such as {', '.join(sites)}"
        elif sign.name == "long tunnel":
            yield f"held a tunnel to {where} open for {in_words(self.visit['duration_ms'] / SECOND)}"
        else:
            verb = "uploaded" if sign.name == "upload" else "took through tunnels"
            yield f"{verb} {in_bytes(sign.amount)} within an hour, the last of it with {where}"
            yield f"its habit is {f'up to {in_bytes(sign.habit)}' if sign.habit else 'far less'}"
        if not calls["allowed"].any():
            yield "none of it got through"
        others = self.summary.callers - 1
        if len(sites) == 1 and calls["site"][0] == self.visit["own_site_id"] and others < FAMILIAR_MACHINES - 1:
            yield f"only {counted(others, 'other machine')} here used it" if others else "no other machine uses it"
