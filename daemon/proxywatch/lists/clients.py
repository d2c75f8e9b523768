"""The clients whose requests are left out, such as servers and staff."""

from collections.abc import Iterable

import polars as pl

from proxywatch.base.frames import per_value
from proxywatch.names.addresses import Ranges, canonical_range


class IgnoredClients:
    """Users match in any case. One without a domain matches in any: `asha` is `CAMPUS\\asha` and `asha@CAMPUS`."""

    def __init__(self, entries: Iterable[str]) -> None:
        ranges = []
        self._names: set[str] = set()
        for entry in map(str.strip, entries):
            if canonical := canonical_range(entry):
                ranges.append(canonical)
            else:
                self._names.add(entry.casefold())
        self._ranges = Ranges(ranges)

    def drop(self, requests: pl.DataFrame) -> pl.DataFrame:
        if not (self._ranges or self._names):
            return requests
        by_client = per_value(requests["client"], self._is_ignored_client, pl.Boolean)
        by_user = per_value(requests["user"], self._is_ignored_user, pl.Boolean).fill_null(False)
        return requests.filter(~(by_client | by_user))

    def _is_ignored_client(self, client: str) -> bool:
        # Squid can be told to log its clients' names.
        return self._ranges.holds(client) or client in self._names

    def _is_ignored_user(self, user: str) -> bool:
        user = user.casefold()
        return user in self._names or user.rpartition("\\")[2].partition("@")[0] in self._names
