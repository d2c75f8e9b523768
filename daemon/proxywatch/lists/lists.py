"""The blocklists and allowlists in force.

A listed domain covers its subdomains, and an allowlist always wins. Of several entries that cover a name, the one of
the gravest kind counts, and then the narrowest.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from proxywatch.base.globs import digest_of
from proxywatch.config.values import Kind
from proxywatch.lists.files import category_of, expand, read_blocks
from proxywatch.lists.index import ListIndex, Suffixes
from proxywatch.lists.kinds import KINDS, kind_by_name
from proxywatch.names.world import ADVERT, is_under

_PROBLEMS_SHOWN = 5
LISTING = pl.Schema(
    {
        "listed_as": pl.String,  # the entry that covers the name; null if there is none, or if it is allowlisted
        "category": pl.String,  # of that entry
        "kind": pl.String,  # of that category, or `adverts` for a known advert in a mixed list
        "allowlisted": pl.Boolean,
    }
)


class ListSummary(NamedTuple):
    path: Path
    role: str  # blocklist or allowlist
    category: str
    entries: int
    unusable: int
    examples: tuple[str, ...]  # the first few unusable lines, for people


@dataclass(frozen=True, eq=False)
class Lists:
    files: tuple[ListSummary, ...]
    unmatched: tuple[Path, ...]  # globs that match no file
    allowlist_digest: str
    # The files' entries, then any that were laid over them.
    _blocked: tuple[ListIndex, ...]
    _allowed: tuple[ListIndex, ...]
    _kinds: Mapping[str, Kind] = field(default_factory=dict)  # from the config
    _left_out: frozenset[str] = frozenset()  # categories

    @classmethod
    def load(cls, blocklists: Iterable[Path], allowlists: Iterable[Path]) -> Self:
        files: list[ListSummary] = []
        unmatched: list[Path] = []

        def index(role: str, patterns: Iterable[Path]) -> ListIndex:
            matches = {pattern: expand([pattern]) for pattern in patterns}
            unmatched.extend(pattern for pattern, paths in matches.items() if not paths)
            paths = dict.fromkeys(path for paths in matches.values() for path in paths)
            return ListIndex(block for path in paths for block in _read_targets(path, role, files))

        digest = digest_of(allowlists := list(allowlists))
        blocked, allowed = index("blocklist", blocklists), index("allowlist", allowlists)
        return cls(tuple(files), tuple(unmatched), digest, (blocked,), (allowed,))

    @property
    def problems(self) -> list[str]:
        """What the admin should hear of, in a few lines for each file."""
        problems = [f"{pattern} matches no file" for pattern in self.unmatched]
        for file in self.files:
            problems += file.examples
            if more := file.unusable - len(file.examples):
                problems.append(f"{file.path}: {more:,} more unusable entries")
        return problems

    @property
    def has_addresses(self) -> bool:
        return any(index.has_addresses for index in (*self._blocked, *self._allowed))

    def with_entries(self, blocked: Mapping[str, str], allowed: Iterable[str]) -> Self:
        """Lays canonical targets over the files, in place of any laid over them before."""
        by_category: dict[str, list[str]] = {}
        for target, category in blocked.items():
            by_category.setdefault(category, []).append(target)
        more_blocked = ListIndex((category, pl.Series(targets)) for category, targets in by_category.items())
        more_allowed = ListIndex([("", pl.Series(list(allowed), dtype=pl.String))])
        return replace(self, _blocked=(self._blocked[0], more_blocked), _allowed=(self._allowed[0], more_allowed))

    def with_kinds(self, kinds: Mapping[str, Kind]) -> Self:
        return replace(self, _kinds=kinds)

    def without(self, categories: frozenset[str]) -> Self:
        return replace(self, _left_out=categories)

    def kind_of(self, category: str) -> Kind | None:
        """Returns None for a mixed list, which is policy but for the adverts in it."""
        return self._kinds.get(category.casefold()) or kind_by_name(category)

    def match(self, names: pl.Series, ips: pl.Series | None = None) -> pl.DataFrame:
        """Gives the LISTING of each host name or address. With `ips`, the name or its address may be on either list."""
        asked = [names]
        if ips is not None and self.has_addresses:
            asked.append(ips)
        allowed: set[int] = set()
        found: list[tuple[int, str, str]] = []
        for column in asked:
            suffixes = Suffixes(column.cast(pl.String).fill_null("").to_list())
            allowed.update(position for index in self._allowed for position, *_ in index.covering(suffixes))
            covering = chain(*(index.covering(suffixes) for index in reversed(self._blocked)))
            found += sorted(covering, key=lambda hit: -_narrowness(hit[1]))
        found = [hit for hit in found if hit[0] not in allowed and hit[2].casefold() not in self._left_out]

        rows: list[tuple[str, str, str] | tuple[None, None, None]] = [(None, None, None)] * len(names)
        for (position, entry, category), is_advert in zip(
            found, is_under([hit[1] for hit in found], ADVERT), strict=True
        ):
            kind = self.kind_of(category) or ("adverts" if is_advert else "policy")
            if (best := rows[position][2]) is None or KINDS.index(kind) < KINDS.index(best):
                rows[position] = entry, category, kind
        columns = list(zip(*rows, strict=True)) or [()] * 3
        return pl.DataFrame([*columns, [position in allowed for position in range(len(names))]], LISTING, orient="col")

    def covers_allowlisted(self, sites: pl.Series) -> pl.Series:
        """Tells for each site whether blocking all of it would hit something allowlisted."""
        covering = self.match(sites)["allowlisted"].to_numpy()
        for index in self._allowed:
            covering = covering | index.has_under(sites.cast(pl.String))
        return pl.Series("covers_allowlisted", covering)

    def lookalikes(self, sites: pl.Series) -> pl.Series:
        """Gives for each site a listed name that differs only in digits, hyphens and suffix, or null."""
        found = (pl.Series(index.mirrored(sites.cast(pl.String)), dtype=pl.String) for index in self._blocked)
        return pl.select(lookalike=pl.coalesce(found)).to_series()


def _read_targets(path: Path, role: str, summaries: list[ListSummary]) -> Iterator[tuple[str, pl.Series]]:
    entries = unusable = 0
    examples: list[str] = []
    for block in read_blocks(path):
        entries += block.entries.height
        unusable += block.problems.height
        shown = block.problems.head(_PROBLEMS_SHOWN - len(examples))
        examples += [f"{path}, line {line}: {reason}: {text}" for line, text, reason in shown.iter_rows()]
        # An address beside a name is where that name was once seen, and may serve other sites too.
        yield block.category, block.entries.select(pl.coalesce("host", "ip")).to_series()
    summaries.append(ListSummary(path, role, category_of(path), entries, unusable, tuple(examples)))


def _narrowness(entry: str) -> int:
    prefix = entry.partition("/")[2]
    return int(prefix) if prefix else 128 + entry.count(".")
