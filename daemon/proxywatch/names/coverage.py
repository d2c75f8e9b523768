"""Which names an entry covers: itself and all that is under it."""

from proxywatch.names.addresses import is_address


def with_parents(name: str) -> list[str]:
    """Returns the name, then each domain above it: all the entries that would cover it."""
    labels = name.split(".")
    return [name] if is_address(name) else [".".join(labels[start:]) for start in range(len(labels))]


def covers(entry: str, name: str) -> bool:
    return entry in with_parents(name)
