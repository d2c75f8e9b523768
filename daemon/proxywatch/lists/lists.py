"""The blocklists and allowlists in force. A listed domain covers its subdomains, and an allowlist always wins."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from proxywatch.base.globs import digest_of
from proxywatch.lists.files import category_of, expand, read_blocks
from proxywatch.lists.index import ListIndex, Suffixes

_PROBLEMS_SHOWN = 5
LISTING = pl.Schema(
    {
        "listed_as": pl.String,  # the entry that covers the name; null if there is none, or if it is allowlisted
        "category": pl.String,  # of that entry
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

    def with_entries(self, blocked: Mapping[str, str], allowed: Iterable[str]) -> Self:
        """Lays canonical targets over the files, in place of any laid over them before."""
        by_category: dict[str, list[str]] = {}
        for target, category in blocked.items():
            by_category.setdefault(category, []).append(target)
        more_blocked = ListIndex((category, pl.Series(targets)) for category, targets in by_category.items())
        more_allowed = ListIndex([("", pl.Series(list(allowed), dtype=pl.String))])
        return replace(self, _blocked=(self._blocked[0], more_blocked), _allowed=(self._allowed[0], more_allowed))

    def match(self, names: pl.Series) -> pl.DataFrame:
        """Gives the LISTING of each host name or address."""
        texts = names.cast(pl.String).fill_null("").to_list()
        suffixes = Suffixes(texts)
        allowed = {position for index in self._allowed for position in index.covering(texts, suffixes)}
        listed_as: list[str | None] = [None] * len(texts)
        categories = listed_as.copy()
        for index in self._blocked:
            for position, (entry, category) in index.covering(texts, suffixes).items():
                if position not in allowed:
                    listed_as[position], categories[position] = entry, category
        is_allowed = [position in allowed for position in range(len(texts))]
        return pl.DataFrame([listed_as, categories, is_allowed], LISTING, orient="col")

    def match_destinations(self, by_name: pl.DataFrame, ips: pl.Series) -> pl.DataFrame:
        """Takes the names' LISTING. A destination is listed by its name or its address, and allowlisted by either."""
        if not any(index.has_addresses for index in (*self._blocked, *self._allowed)):
            return by_name
        by_ip = self.match(ips)
        allowlisted = by_name["allowlisted"] | by_ip["allowlisted"]
        listing = (
            pl.when(~allowlisted).then(by_name[name].fill_null(by_ip[name])) for name in ("listed_as", "category")
        )
        return by_name.with_columns_seq(*listing, allowlisted)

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
