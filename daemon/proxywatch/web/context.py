"""What every page asks of the request in hand."""

import re

from flask import abort, g, request

from proxywatch.base.times import DAY
from proxywatch.config.schema import Config
from proxywatch.store.accounts import Account

# By the value of `since`: its span, and its name.
PERIODS = {
    "1d": (DAY, "24 hours"),
    "3d": (3 * DAY, "3 days"),
    "7d": (7 * DAY, "7 days"),
    "30d": (30 * DAY, "30 days"),
}


def config() -> Config:
    current: Config = g.config
    return current


def account() -> Account:
    logged_in: Account = g.account
    return logged_in


def span() -> int:
    if (since := request.args.get("since", "1d")) not in PERIODS:
        abort(400, f"The period must be one of {', '.join(PERIODS)}.")
    return PERIODS[since][0]


def page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), 1_000_000)


def own_page(field: str = "back") -> str:
    """Where a link or a form says to go afterwards, as long as that is a page of the console."""
    path = request.values.get(field, "")
    return path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/"
