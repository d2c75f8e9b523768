"""The clients whose requests are left out, such as servers and staff."""

import re
from collections.abc import Iterable

import polars as pl

from proxywatch.addresses import Ranges, canonical_range
from proxywatch.errors import InputError

# Digits alone are a user: schools give out numbers as login names.
_MEANT_AS_ADDRESS = re.compile(
    r"\d+\.[\d*x]+\..*|[\d.]*\d\.[\d.*/ ,-]*|[0-9a-f.]*:.*:.*|[0-9a-f.:]+/\d*", re.IGNORECASE
)


class IgnoredClients:
    """Users match in any case. One without a domain matches in any: `asha` is `CAMPUS\\asha` and `asha@CAMPUS`."""

    def __init__(self, entries: Iterable[str]) -> None:
        ranges = []
        self._users: set[str] = set()
        for entry in map(str.strip, entries):
            if canonical := canonical_range(entry):
                ranges.append(canonical)
            elif not entry or _MEANT_AS_ADDRESS.fullmatch(entry):
                raise InputError(
                    f"ignore_clients: {entry!r} is not an address, a range or a user; "
                    "write one to an entry, such as 10.0.4.36, 10.0.4.0/24 or CAMPUS\\asha"
                )
            else:
                self._users.add(entry.casefold())
        self._ranges = Ranges(ranges)

    def drop(self, requests: pl.DataFrame) -> pl.DataFrame:
        if self._ranges:
            clients = [client for client in requests["client"].unique() if self._ranges.covering(client)]
            requests = requests.filter(~pl.col("client").is_in(clients))
        if self._users:
            users = [user for user in requests["user"].drop_nulls().unique() if self._is_ignored(user.casefold())]
            requests = requests.filter(~pl.col("user").is_in(users).fill_null(False))
        return requests

    def _is_ignored(self, user: str) -> bool:
        return user in self._users or user.rpartition("\\")[2].partition("@")[0] in self._users
