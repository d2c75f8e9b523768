"""An alert, and its line in the alert log."""

import json
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

from proxywatch.base.times import from_rfc3339, rfc3339

SEVERITIES = ("high", "medium", "info")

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

    @classmethod
    def from_line(cls, line: str, start: int) -> Self:
        values = json.loads(line)
        del values["id"]
        typed = {
            "time": from_rfc3339(values["time"]),
            "detected_by": tuple(values["detected_by"]),
            "scores": (values["scores"]["bpn"], values["scores"]["detectors"]),
        }
        return cls(start=start, **values | typed)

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
