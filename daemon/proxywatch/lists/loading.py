"""Loads the lists of one role into an index, with an account of each for the admin."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.config.schema import Blocklist, Config
from proxywatch.lists.files import Reading
from proxywatch.lists.finding import ListFile, find_lists, in_force
from proxywatch.lists.index import ListIndex, Packed
from proxywatch.lists.last_good import LastGood
from proxywatch.lists.rules import NO_BLOCK

_PROBLEMS_SHOWN = 5
_NO_BLOCK = "an exception, or a name that is sent to a working server"


class ListSummary(NamedTuple):
    path: Path
    role: str  # blocklist or allowlist
    names: tuple[str, ...]  # its category, then others by which the config may call it
    entries: int
    unusable: int
    unrecognised: str | None  # a sentence on what it seems to be
    problems: tuple[str, ...]
    notes: tuple[str, ...]  # on the lines that are understood and list nothing

    @property
    def category(self) -> str:
        return self.names[0]


class Loader:
    def __init__(
        self, configured: Iterable[Blocklist | Path], last_good: LastGood | None = None, allows: bool = False
    ) -> None:
        entries = [one if isinstance(one, Blocklist) else Blocklist(path=one) for one in configured]
        self._last_good = last_good
        self._read: dict[ListFile, tuple[ListSummary, list[Packed]]] = {}
        self.summaries: list[ListSummary] = []
        self.unmatched: list[Path] = []
        found: list[ListFile] = []
        errors: dict[Path, str] = {}
        for entry in entries:
            try:
                found += (files := find_lists(entry, allows))
                self.unmatched += [] if files else [entry.path]
            except InputError as error:
                if not last_good or not last_good.has_copies_of(entry):
                    raise
                errors[entry.path] = str(error)
        self.files, self.held = (
            last_good.settle(entries, found, errors, self._count) if last_good else (in_force(found), [])
        )
        used = {file.real for file in self.files}
        self.passed_over = {file.path: file.passed_over or "" for file in found if file.real not in used}.items()

    def index(self) -> ListIndex:
        return ListIndex(self._lists())

    def save(self) -> list[str]:
        """Returns what went wrong. A full disk must not keep the lists from being used."""
        try:
            if self._last_good:
                self._last_good.save((file, one.entries) for file, one in zip(self.files, self.summaries, strict=True))
        except InputError as error:
            return [str(error)]
        return []

    def _count(self, file: ListFile) -> int:
        if file not in self._read:
            self._read[file] = _read(file)
        return self._read[file][0].entries

    def _lists(self) -> Iterator[tuple[str, list[Packed]]]:
        for file in self.files:
            summary, blocks = self._read.pop(file) if file in self._read else _read(file)
            self.summaries.append(summary)
            yield summary.category, blocks
        self._read.clear()


def blocklists_in_force(config: Config) -> list[ListFile]:
    return Loader(config.blocklists, LastGood(config.state_dir)).files


def _read(file: ListFile) -> tuple[ListSummary, list[Packed]]:
    reading, packed = Reading(file), []
    entries = unusable = 0
    examples: list[str] = []
    skipped, first_lines = Counter[str](), dict[str, str]()
    for block in reading.blocks():
        rules, problems = block.rules, block.problems
        if rules.height:
            # An address beside a name is where that name was once seen, and may serve other sites too.
            packed.append(Packed.of(rules.select(pl.coalesce("host", "ip")).to_series(), rules["rule"]))
            exceptions = rules["line"].filter(rules["rule"] & NO_BLOCK != 0)
            entries += rules.height - len(exceptions)
            if len(exceptions):
                skipped[_NO_BLOCK] += len(exceptions)
                first_lines.setdefault(_NO_BLOCK, f"line {exceptions[0]}: {_NO_BLOCK}")
        if problems.height:
            by_reason = problems.filter("understood").group_by("reason", maintain_order=True)
            for reason, count, line, text in by_reason.agg(pl.len(), pl.first("line", "text")).rows():
                skipped[reason] += count
                first_lines.setdefault(reason, f"line {line}: {reason}: {text}")
            problems = problems.filter(~pl.col("understood"))
            unusable += problems.height
            shown = problems.head(_PROBLEMS_SHOWN - len(examples))
            examples += [f"{file.path}, line {line}: {reason}: {text}" for line, text, reason, _ in shown.rows()]

    if reading.refused:
        entries, packed = 0, []
    # A few titles above a short list don't make it something else.
    is_mostly_unusable = unusable > entries + skipped.total() and (not entries or unusable > _PROBLEMS_SHOWN)
    unrecognised = None
    if reading.refused or is_mostly_unusable:
        unrecognised = f"the syntax of the list {file.path} is not recognised: it seems to be {reading.seems_to_be}"
    if unusable > len(examples):
        examples.append(f"{file.path}: {unusable - len(examples):,} more unusable entries")
    if skipped[_NO_BLOCK] and not entries and not unrecognised:
        examples.append(f"{file.path} blocks nothing, as it holds only exceptions; is it an allowlist?")
    summary = ListSummary(
        file.path,
        "allowlist" if file.allows else "blocklist",
        tuple(dict.fromkeys([reading.category, file.category, *file.aliases])),
        entries,
        unusable,
        unrecognised,
        tuple(filter(None, (unrecognised, *examples))),
        tuple(
            f"{skipped[reason]:,} skipped, first at {file.path.name}, {first}" for reason, first in first_lines.items()
        ),
    )
    return summary, packed
