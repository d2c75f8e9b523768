"""A proposal, and how it is stored and printed."""

from dataclasses import dataclass
from typing import Any

from proxywatch.base.times import rfc3339


@dataclass(frozen=True)
class Proposal:
    target: str  # the site, or one host of it
    confidence: float
    category: str | None
    reasons: list[str]
    clients: int
    first_seen: int
    last_seen: int
    downloaded: int
    site: str
    brand: str | None  # which its mirrors share
    trigger: str  # the site that opened its most telling window
    hosts: list[str]
    addresses: list[str]
    inferred: bool  # it was seen only as a referer
    score: float | None  # the network's, for its name

    @property
    def reason(self) -> str:
        return "; ".join(self.reasons)

    def as_json(self) -> dict[str, Any]:
        """What `proposals list --json` prints."""
        values = vars(self) | {"first_seen": rfc3339(self.first_seen), "last_seen": rfc3339(self.last_seen)}
        first = {name: values.pop(name) for name in ("target", "confidence", "category")}
        del values["reasons"]
        return first | {"status": "pending", "reason": self.reason} | values
