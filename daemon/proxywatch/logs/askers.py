"""Who made a request."""

import re

import polars as pl

from proxywatch.addresses import canonical_address
from proxywatch.distinct import per_value
from proxywatch.hosts import canonical_host
from proxywatch.logs.content import is_browser
from proxywatch.logs.dialect import Dialect, read_label
from proxywatch.logs.options import LogOptions

ASKER_FIELDS = ("client", "user", "agent")


def read_askers(fields: pl.DataFrame, dialect: Dialect, _options: LogOptions) -> pl.DataFrame:
    client = per_value(fields["client"], _read_client, pl.String)
    user = per_value(fields["user"], lambda text: read_label(dialect.read_user(text) or ""), pl.String)
    return pl.DataFrame(
        {
            "client": client,
            "user": user,
            "browser": per_value(fields["agent"], is_browser, pl.Boolean),
            "anonymous": user.is_null(),
            "no_client": fields["client"] == "-",
            "bad_client": client.is_null(),
        }
    )


def _read_client(text: str) -> str | None:
    # Squid can be told to log its clients' names.
    return canonical_address(text) or (canonical_host(text) if re.search(r"\.[A-Za-z]+$", text) else None)
