"""An alert, and its line in the alert log."""

import json
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

from proxywatch.base.times import from_rfc3339, rfc3339

SEVERITIES = ("high", "medium", "info")
# The cause of an alert on what a machine did over time.
BEHAVIOUR = "behaviour"

Scores = tuple[float | None, float | None]  # by the network and by the detector set


@dataclass(frozen=True, kw_only=True)
class Alert:
    """docs/alerts.md has the fields. Those with a default are missing from the lines of the first release."""

    id: str
    time: int
    source: str | None = None
    client: str
    user: str | None
    host: str | None
    ip: str | None
    site: str
    inferred: bool
    outcome: str
    severity: str
    urgent: bool = False
    detected_by: tuple[str, ...]
    scores: Scores
    listed_as: str | None = None
    category: str | None
    kind: str | None = None
    count: int = 1
    reason: str

    @classmethod
    def from_line(cls, line: str) -> Self:
        values = json.loads(line)
        typed = {
            "time": from_rfc3339(values["time"]),
            "detected_by": tuple(values["detected_by"]),
            "scores": (values["scores"]["bpn"], values["scores"]["detectors"]),
        }
        return cls(**values | typed)

    def to_line(self) -> str:
        bpn, detectors = (None if score is None else round(score, 6) for score in self.scores)
        return json.dumps(vars(self) | {"time": rfc3339(self.time), "scores": {"bpn": bpn, "detectors": detectors}})


def alert_id(*logged: object) -> str:
    """A digest of what was logged, so it is the same in any run."""
    return blake2b(json.dumps(logged).encode(), digest_size=12).hexdigest()
