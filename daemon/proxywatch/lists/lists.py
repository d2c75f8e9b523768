"""The blocklists and allowlists in force.

A listed domain covers its subdomains, and an allowlist always wins. Of several entries that cover a name, the one of
the gravest kind counts, and then the narrowest.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from proxywatch.base.frames import rows_or_nulls
from proxywatch.base.globs import digest_of
from proxywatch.config.schema import Blocklist, Config
from proxywatch.config.values import Kind
from proxywatch.lists.index import ListIndex, Packed, Suffixes
from proxywatch.lists.kinds import KINDS, kind_by_name
from proxywatch.lists.last_good import LastGood
from proxywatch.lists.loading import ListSummary, Loader
from proxywatch.lists.rules import narrowness
from proxywatch.names.world import ADVERT, facts_of

LISTING = pl.Schema(
    {
        "listed_as": pl.String,  # the entry that covers the name; null if there is none, or if it is allowlisted
        "category": pl.String,  # of that entry
        "kind": pl.String,  # of that category, or `adverts` for a known advert in a mixed list
        "allowlisted": pl.Boolean,
    }
)


@dataclass(frozen=True, eq=False)
class Lists:
    files: tuple[ListSummary, ...]
    passed_over: tuple[tuple[Path, str], ...]  # lists that are meant for the other role, each with the reason
    unmatched: tuple[Path, ...]  # globs that match no file
    held: tuple[str, ...]  # a sentence for each list whose last good version is in force
    allowlist_digest: str
    # The files' entries, then any that were laid over them.
    _blocked: tuple[ListIndex, ...]
    _allowed: tuple[ListIndex, ...]
    _names: Mapping[str, tuple[str, ...]]  # of each category: its own, then those of its files and of links to them
    _unsaved: tuple[str, ...] = ()  # why no last good version could be kept
    _kinds: Mapping[str, Kind] = field(default_factory=dict)  # from the config
    _left_out: frozenset[str] = frozenset()  # categories

    @classmethod
    def for_config(cls, config: Config, save: bool = False) -> Self:
        """With `save`, the lists that load become the last good versions."""
        return cls.load(config.blocklists, config.allowlists, LastGood(config.state_dir), save)

    @classmethod
    def load(
        cls,
        blocklists: Iterable[Blocklist | Path],
        allowlists: Iterable[Path],
        last_good: LastGood | None = None,
        save: bool = False,
    ) -> Self:
        digest = digest_of(allowlists := list(allowlists))
        blocking, allowing = Loader(blocklists, last_good), Loader(allowlists, allows=True)
        blocked, allowed = blocking.index(), allowing.index()
        names: dict[str, tuple[str, ...]] = {}
        for file in blocking.summaries:
            names[file.category] = tuple(dict.fromkeys([*names.get(file.category, ()), *file.names]))
        return cls(
            (*blocking.summaries, *allowing.summaries),
            (*blocking.passed_over, *allowing.passed_over),
            (*blocking.unmatched, *allowing.unmatched),
            tuple(blocking.held),
            digest,
            (blocked,),
            (allowed,),
            names,
            tuple(blocking.save() if save else ()),
        )

    @property
    def problems(self) -> list[str]:
        """What the admin should hear of, in a few lines for each file."""
        unmatched = (f"{pattern} matches no file" for pattern in self.unmatched)
        return [*unmatched, *self.held, *self._unsaved, *chain(*(file.problems for file in self.files))]

    @property
    def has_addresses(self) -> bool:
        return any(index.has_addresses for index in (*self._blocked, *self._allowed))

    def with_entries(self, blocked: Mapping[str, str], allowed: Iterable[str]) -> Self:
        """Lays canonical targets over the files, in place of any laid over them before."""
        by_category: dict[str, list[str]] = {}
        for target, category in blocked.items():
            by_category.setdefault(category, []).append(target)
        more_blocked = ListIndex(
            (category, [Packed.of(pl.Series(targets))]) for category, targets in by_category.items()
        )
        more_allowed = ListIndex([("", [Packed.of(pl.Series(list(allowed), dtype=pl.String))])])
        return replace(self, _blocked=(self._blocked[0], more_blocked), _allowed=(self._allowed[0], more_allowed))

    def with_kinds(self, kinds: Mapping[str, Kind]) -> Self:
        return replace(self, _kinds=kinds)

    def without(self, categories: frozenset[str]) -> Self:
        return replace(self, _left_out=categories)

    def kind_of(self, category: str) -> Kind | None:
        """Returns None for a mixed list, which is policy but for the adverts in it."""
        names = self._names_of(category)
        configured = (self._kinds.get(name.casefold()) for name in names)
        return next(filter(None, chain(configured, map(kind_by_name, names))), None)

    def _names_of(self, category: str) -> tuple[str, ...]:
        return self._names.get(category, (category,))

    def _is_left_out(self, category: str) -> bool:
        return bool(self._left_out) and any(name.casefold() in self._left_out for name in self._names_of(category))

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
            found += sorted(covering, key=lambda hit: -narrowness(hit[1]))
        found = [hit for hit in found if hit[0] not in allowed and not self._is_left_out(hit[2])]

        best: dict[int, tuple[str, str, str]] = {}
        kind_of = cache(self.kind_of)
        for (position, entry, category), is_advert in zip(
            found, facts_of([hit[1] for hit in found]) & ADVERT, strict=True
        ):
            kind = kind_of(category) or ("adverts" if is_advert else "policy")
            if position not in best or KINDS.index(kind) < KINDS.index(best[position][2]):
                best[position] = entry, category, kind
        places, is_allowed = np.full(len(names), -1), np.zeros(len(names), bool)
        places[list(best)], is_allowed[list(allowed)] = np.arange(len(best)), True
        listed = pl.DataFrame(list(best.values()), dict.fromkeys(LISTING.names()[:3], pl.String), orient="row")
        return rows_or_nulls(listed, places).hstack([pl.Series("allowlisted", is_allowed)])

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
