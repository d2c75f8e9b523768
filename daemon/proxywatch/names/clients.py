"""A set of clients, as the config and the commands name them: by address, range or user."""

from collections.abc import Iterable

from proxywatch.names.addresses import Ranges, canonical_range


class ClientSet:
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

    def __bool__(self) -> bool:
        return bool(self._ranges or self._names)

    def has_client(self, client: str) -> bool:
        # Squid can be told to log its clients' names.
        return self._ranges.holds(client) or client in self._names

    def has_user(self, user: str) -> bool:
        user = user.casefold()
        return user in self._names or user.rpartition("\\")[2].partition("@")[0] in self._names
