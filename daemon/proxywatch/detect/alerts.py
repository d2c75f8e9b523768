"""An alert, and the rule that keeps it from being repeated."""

import json
from collections import defaultdict
from dataclasses import dataclass
from hashlib import blake2b
from typing import Protocol

from proxywatch.times import DAY, MINUTE, SECOND, rfc3339

SEVERITIES = ("high", "medium", "info")
CAUSES = ("blocklist", "bpn", "detectors")
MAX_MODEL_ALERTS_PER_WINDOW = 100  # for one client

Scores = tuple[float | None, float | None]  # by the network and by the detector set


@dataclass(frozen=True)
class Alert:
    time: int
    start: int
    client: str
    user: str | None
    host: str | None
    ip: str | None
    site: str
    outcome: str
    severity: str
    detected_by: tuple[str, ...]
    scores: Scores
    category: str | None
    reason: str
    inferred: bool = False

    def to_line(self) -> str:
        logged = json.dumps([self.time, self.client, self.user, self.host, self.ip, self.outcome])
        bpn, detectors = (None if score is None else round(score, 6) for score in self.scores)
        return json.dumps(
            {
                "id": blake2b(logged.encode(), digest_size=12).hexdigest(),
                "time": rfc3339(self.time),
                "client": self.client,
                "user": self.user,
                "host": self.host,
                "ip": self.ip,
                "site": self.site,
                "inferred": self.inferred,
                "outcome": self.outcome,
                "severity": self.severity,
                "detected_by": self.detected_by,
                "scores": {"bpn": bpn, "detectors": detectors},
                "category": self.category,
                "reason": self.reason,
            }
        )


class EarlierAlerts(Protocol):
    """Alerts whose requests started between `low` and `high`."""

    def on(self, sites: list[str], low: int, high: int) -> list[tuple[int, str, str | None, str, str]]:
        """Returns the start, client, user, site and severity of each."""

    def each_day_on(self, site: str, low: int, high: int) -> list[tuple[int, str]]:
        """Returns the start and severity of at least the first and last of each day."""

    def by_models_for(self, client: str, low: int, high: int) -> list[int]: ...


class Told:
    """What the admin has already been told, around the time of some visits.

    Hearing that a site was refused doesn't cover hearing that it got through, so `info` covers only `info`.
    """

    def __init__(self, earlier: EarlierAlerts, sites: list[str], low: int, high: int, window: int) -> None:
        self._earlier = earlier
        self._span = low - window - SECOND, high + window + SECOND
        self._window = window // SECOND
        self._by_client: dict[tuple[str, str], list[tuple[int, str | None, str]]] = defaultdict(list)
        self._by_site: dict[str, list[tuple[int, str]]] = {}
        self._by_models: dict[str, list[int]] = {}
        for start, client, user, site, severity in earlier.on(sites, *self._span):
            self._by_client[client, site].append((start // SECOND, user, severity))

    def of_client(self, start: int, client: str, user: str | None, site: str, severity: str) -> bool:
        second = start // SECOND
        for told_at, told_user, told in self._by_client.get((client, site), ()):
            same_person = user == told_user or user is None or told_user is None
            if abs(second - told_at) <= self._window and same_person and (told != "info" or severity == "info"):
                return True
        return False

    def today(self, start: int, site: str, severity: str) -> bool:
        minute = start // MINUTE
        return any(
            abs(minute - told_at // MINUTE) < DAY // MINUTE and (told != "info" or severity == "info")
            for told_at, told in self._of_site(site)
        )

    def too_much_of(self, start: int, client: str) -> bool:
        starts = self._of_models(client)
        if len(starts) < MAX_MODEL_ALERTS_PER_WINDOW:
            return False
        return sum(abs(start - told_at) <= self._window * SECOND for told_at in starts) >= MAX_MODEL_ALERTS_PER_WINDOW

    def add(self, start: int, client: str, user: str | None, site: str, severity: str) -> None:
        self._by_client[client, site].append((start // SECOND, user, severity))
        self._of_site(site).append((start, severity))

    def add_by_model(self, start: int, client: str) -> None:
        self._of_models(client).append(start)

    def _of_site(self, site: str) -> list[tuple[int, str]]:
        if site not in self._by_site:
            day = DAY + MINUTE
            self._by_site[site] = self._earlier.each_day_on(site, self._span[0] - day, self._span[1] + day)
        return self._by_site[site]

    def _of_models(self, client: str) -> list[int]:
        if client not in self._by_models:
            self._by_models[client] = self._earlier.by_models_for(client, *self._span)
        return self._by_models[client]
