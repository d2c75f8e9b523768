"""How the templates write numbers and times."""

from datetime import UTC
from typing import Any
from urllib.parse import urlencode

from flask import request

from proxywatch.base.times import from_rfc3339, from_seconds, in_zone
from proxywatch.review.templates import COMMON_FILTERS, Filters
from proxywatch.web.context import PERIODS, config


def _when(time: int) -> str:
    """The footer names the zone."""
    local = in_zone(time, config().zone)
    return f"{local:%a} {local.day} {local:%b %H:%M}"


def _date(time: int) -> str:
    local = in_zone(time, config().zone)
    return f"{local.day} {local:%b %Y %H:%M}"


def _sentence(text: str) -> str:
    """A host name at its start keeps its case."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def this_page(**changes: Any) -> str:
    query = urlencode({name: value for name, value in (request.args.to_dict() | changes).items() if value})
    return f"{request.path}?{query}".rstrip("?")


FILTERS: Filters = {
    **COMMON_FILTERS,
    "date": _date,
    "from_rfc3339": from_rfc3339,
    "from_seconds": from_seconds,
    "sentence": _sentence,
    "strftime": lambda time, pattern: in_zone(time, UTC).strftime(pattern),
    "when": _when,
}
GLOBALS: dict[str, Any] = {"periods": PERIODS, "this_page": this_page}
