"""Who made a request."""

import re

import polars as pl

from proxywatch.base.frames import per_value
from proxywatch.logs.dialects.dialect import ABSENT, Dialect, read_label
from proxywatch.logs.options import LogOptions
from proxywatch.names.addresses import canonical_address
from proxywatch.names.hosts import canonical_host

CLIENT_FIELDS = ("client", "user", "agent")


def read_clients(fields: pl.DataFrame, dialect: Dialect, _options: LogOptions) -> pl.DataFrame:
    client = per_value(fields["client"], _read_client, pl.String)
    user = per_value(fields["user"], lambda text: read_label(dialect.read_user(text) or ""), pl.String)
    no_address = (fields["client"] == "-").fill_null(False)
    # A filter may know the user and not the address. Each such user is then a client of their own.
    stand_in = per_value(user, lambda name: canonical_address(name) or f"user:{name}", pl.String)
    client = stand_in.zip_with(no_address, client)
    return pl.DataFrame(
        {
            "client": client,
            "user": user,
            "browser": per_value(fields["agent"], is_browser, pl.Boolean),
            "anonymous": user.is_null(),
            "no_client": no_address & user.is_null(),
            "bad_client": client.is_null(),
        }
    )


def _read_client(text: str) -> str | None:
    # Squid can be told to log its clients' names.
    return canonical_address(text) or (canonical_host(text) if re.search(r"\.[A-Za-z]+$", text) else None)


# Calling a browser a program would silence its alerts, so any doubt goes the other way.
_BROWSER = re.compile(r"mozilla|opera")
# Programs that embed a browser, or borrow its name.
_NOT_BROWSER = re.compile(r"bot/|crawler|spider|headless|electron/|web services client|ms-?office|microsoft outlook")


def is_browser(agent: str) -> bool | None:
    if agent in ABSENT:
        return None
    return bool(_BROWSER.match(agent.lower()) and not _NOT_BROWSER.search(agent.lower()))
