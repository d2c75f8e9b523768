"""Words a proposal."""

from typing import Any

from proxywatch.followup.recent import LARGE_DOWNLOAD
from proxywatch.times import SECOND, in_words, rfc3339
from proxywatch.units import in_bytes

_CAUSES = {"listed": "asked for the listed site", "refused": "was refused", "model": "raised an alert on"}
_TELLING_NAME = 0.9


def is_telling(score: float | None) -> bool:
    return (score or 0) >= _TELLING_NAME


def as_proposal(site: dict[str, Any], name_reason: str | None) -> dict[str, Any]:
    return {
        "target": site["target"],
        "confidence": site["confidence"],
        "category": site["category"],
        "status": "pending",
        "reason": "; ".join(filter(None, _reasons(site, name_reason))),
        "clients": site["clients"],
        "first_seen": rfc3339(site["first_visit"]),
        "last_seen": rfc3339(site["last_visit"]),
        "downloaded": site["downloaded"],
        "site": site["name"],
        "brand": site["brand"],
        "trigger": site["trigger"],
        "hosts": site["hosts"],
        "addresses": site["addresses"],
        "inferred": site["inferred"],
        "score": site["bpn"] and round(site["bpn"], 6),
    }


def _reasons(site: dict[str, Any], name_reason: str | None) -> list[str | None]:
    delay = (site["start"] - site["trigger_start"]) / SECOND
    timing = f"{in_words(abs(delay))} {'after' if delay >= 0 else 'before'}"
    mirrored = site["trigger"] if site["mirrors_trigger"] else site["lookalike"]
    return [
        "raised an alert itself"
        if site["trigger"] == site["name"]
        else f"visited {timing} its client {_CAUSES[site['cause']]} {site['trigger']}",
        "the first page after a search" if site["search_result"] else None,
        f"looks like a mirror of {mirrored}" if mirrored else None,
        name_reason,
        f"{in_bytes(site['downloaded'])} downloaded" if site["downloaded"] >= LARGE_DOWNLOAD else None,
        f"{site['clients']} clients went there in windows" if site["clients"] > 1 else None,
        "seen only as a referer" if site["inferred"] else None,
    ]
