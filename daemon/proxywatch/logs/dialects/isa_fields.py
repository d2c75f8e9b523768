"""The field names of ISA Server and Forefront TMG, and what each one gives."""

import re
from collections.abc import Sequence

_MEANINGS = {
    "c-ip": "client",
    "cs-username": "user",
    "c-agent": "agent",
    "date": "date",
    "time": "clock",
    "gmt time": "utc_time",
    "s-svcname": "service",
    "cs-referred": "referer",
    "urldesthost": "stated_host",
    "r-host": "fallback_host",
    "r-ip": "server",
    "r-port": "server_port",
    "time-taken": "duration_ms",
    "cs-protocol": "protocol",
    "s-operation": "method",
    "cs-uri": "url",
    "cs-mime-type": "mime",
    "s-object-source": "object_source",
    "sc-status": "status",
    "action": "action",
    "urlcategory": "proxy_category",
}

_FIREWALL_ONLY = {"ip protocol", "source-ip", "tcp-flags", "session id", "sessionid", "connection id", "connectionid"}
_NAMES_WITH_SPACES = re.compile(r"(?i)GMT Time|NIS scan result|NIS signature|NIS application protocol|[^\s,]+")


def split_names(text: str) -> tuple[str, ...]:
    """Reads what follows `#Fields:`. Typed by hand, the names may have spaces or commas between them."""
    text = re.sub(r"(?i)^\s*#fields:", "", text).strip()
    names = text.split("\t") if "\t" in text else _NAMES_WITH_SPACES.findall(text)
    return tuple(name.strip().lower() for name in names)


# The fields of the log in Om and Sarkar's paper.
PAPER = split_names(
    "c-ip cs-username c-agent date time r-host r-ip r-port time-taken cs-bytes sc-bytes cs-protocol s-operation "
    "cs-uri s-object-source sc-status"
)
# Every version begins with these when all fields are logged.
STANDARD = split_names(
    "c-ip cs-username c-agent sc-authenticated date time s-svcname s-computername cs-referred r-host r-ip r-port "
    "time-taken cs-bytes sc-bytes cs-protocol cs-transport s-operation cs-uri cs-mime-type s-object-source "
    "sc-status s-cache-info"
)
ISA_2000 = (*STANDARD, "rule#1", "rule#2")
ISA_2004 = (*STANDARD, "rule", "filterinfo", "cs-network", "sc-network", "error-info", "action")
ISA_2006 = (*ISA_2004, "gmt time", "authenticationserver")
TMG = (*ISA_2006, *["-"] * 5, "urlcategory", *["-"] * 19, "urldesthost", "s-port")


def positions(names: Sequence[str]) -> dict[str, int]:
    """Returns where each field that matters stands in a line."""
    found = {_MEANINGS[name]: position for position, name in enumerate(names) if name in _MEANINGS}
    sizes = [position for position, name in enumerate(names) if name in ("cs-bytes", "sc-bytes")]
    if len(sizes) > 1:
        # The two names swapped meanings between versions, but the upload always comes first.
        found["uploaded"], found["downloaded"] = sizes[:2]
    return found


def missing_essentials(names: Sequence[str]) -> list[str]:
    found = positions(names).keys()
    present = {
        "c-ip": "client" in found,
        "date and time": found >= {"date", "clock"} or "utc_time" in found,
        "cs-uri, r-host or r-ip": bool(found & {"url", "stated_host", "fallback_host", "server"}),
    }
    return [name for name, is_there in present.items() if not is_there]


def is_firewall(names: Sequence[str]) -> bool:
    return "cs-uri" not in names and not _FIREWALL_ONLY.isdisjoint(names)
