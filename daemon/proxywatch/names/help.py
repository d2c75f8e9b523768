"""Sites that people go to for help or about their health. A visit to one is shown against nobody's name."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from proxywatch.names.coverage import with_parents

_BUILT_IN = Path(__file__).with_name("help_sites.txt")


class HelpSites:
    def __init__(self, more: Iterable[str] = ()) -> None:
        self.names = _built_in().union(more)
        self._above = {parent for name in self.names for parent in with_parents(name)}

    def __contains__(self, name: str) -> bool:
        return not self.names.isdisjoint(with_parents(name))

    def is_touched_by(self, target: str) -> bool:
        """Tells whether blocking a target would block one of them."""
        return target in self._above or target in self


@cache
def _built_in() -> frozenset[str]:
    return frozenset(read_names(_BUILT_IN))


def read_names(path: Path) -> list[str]:
    """Reads a list that ships with proxywatch, which has several names to a line."""
    return [name for line in path.read_text().splitlines() for name in line.partition("#")[0].split()]
