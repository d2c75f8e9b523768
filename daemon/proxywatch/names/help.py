"""Sites that people go to for help or about their health. A visit to one is shown against nobody's name."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import polars as pl

from proxywatch.names.coverage import with_parents

_BUILT_IN = Path(__file__).with_name("help_sites.txt")
_OWN_NAME = 10  # letters; a shorter label is often an ordinary word

# These words were written by a language model. The second group is too common to count outside a charity's suffixes.
_SOUNDS_LIKE_ONE = (
    r"health|helpline|hotline|counsell?(?:ing|or)|therap|rehab|addiction|clinic|cancer|hospi(?:tal|ce)|medic(?:al|ine)"
    r"|wellbeing|suicide|self-?harm|crisis|abuse(?:help|support)|disorder|pregnan|contracept|abortion|diabet|lgbt"
    r"|(?:ers|ics|cts)-?anonymous|(?:responsible|problem|stop|quit)-?(?:gambl|smok|drink|porn)|brainon|nofap"
    r"|\bsante|salud|gesundheit|seelsorge|suchthilfe|beratung"
    r"|(?:help|aware|support|recover|anon|advice|care|hilfe|ayuda|aide)[a-z0-9-]*\.(?:org(?:\.[a-z]{2})?|ngo|charity)$"
)


class HelpSites:
    def __init__(self, more: Iterable[str] = ()) -> None:
        self.names = _built_in().union(more)
        self._above = {parent for name in self.names for parent in with_parents(name)}
        self._labels = {label for name in _built_in() if len(label := name.partition(".")[0]) >= _OWN_NAME}

    def __contains__(self, name: str) -> bool:
        return not self.names.isdisjoint(with_parents(name))

    def may_be_among(self, hosts: pl.Series) -> pl.Series:
        """No list is whole. Tells which sound like one, or have a listed one's name under another suffix."""
        has_known_name = [bool(host) and not self._labels.isdisjoint(host.split(".")) for host in hosts.to_list()]
        return hosts.str.contains(_SOUNDS_LIKE_ONE).eq_missing(True) | pl.Series(has_known_name, dtype=pl.Boolean)

    def is_touched_by(self, target: str) -> bool:
        """Tells whether blocking a target would block one of them."""
        return target in self._above or target in self


@cache
def _built_in() -> frozenset[str]:
    return frozenset(read_names(_BUILT_IN))


def read_names(path: Path) -> list[str]:
    """Reads a list that ships with proxywatch, which has several names to a line."""
    return [name for line in path.read_text().splitlines() for name in line.partition("#")[0].split()]
