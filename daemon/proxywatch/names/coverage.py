"""Which names an entry covers: itself and all that is under it."""

from proxywatch.names.addresses import is_address


def with_parents(name: str) -> list[str]:
    """Returns the name, then each domain above it: all the entries that would cover it."""
    names = [name]
    if not is_address(name):
        while name := name.partition(".")[2]:
            names.append(name)
    return names


def covers(entry: str, name: str) -> bool:
    return entry in with_parents(name)
