"""Keeps a copy of each blocklist in the state, to stand in for one that a failed download has spoilt."""

import os
import secrets
import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from proxywatch.base.errors import InputError
from proxywatch.base.files import create_private, write_atomically
from proxywatch.base.words import printable
from proxywatch.config.schema import Blocklist
from proxywatch.lists.finding import ListFile, in_force

# A shorter list is likely to be kept by hand, and to shrink on purpose.
_LEAST_GUARDED = 1000
_INDEX, _COPY = "lists.json", "list-{}.copy"


@dataclass(frozen=True)
class Copy:
    name: str  # of the file that holds it
    path: Path
    origin: Path
    pattern: Path
    aliases: tuple[str, ...]
    version: str
    entries: int


_COPIES = TypeAdapter(list[Copy])


def acceptance_mark(state_dir: Path) -> Path:
    """A file that changes whenever the admin accepts a list."""
    return state_dir / "lists.accepted"


class LastGood:
    def __init__(self, state_dir: Path) -> None:
        self._mark = acceptance_mark(state_dir)
        self._folder = state_dir
        self._copies: dict[Path, Copy] = {}
        self._versions: dict[Path, str | None] = {}  # from before the lists were read
        # Without an index, the lists are taken as at a first start.
        with suppress(OSError, ValidationError):
            copies = _COPIES.validate_json((self._folder / _INDEX).read_bytes())
            self._copies = {copy.path: copy for copy in copies if (self._folder / copy.name).exists()}

    def has_copies_of(self, entry: Blocklist) -> bool:
        return any(copy.pattern == entry.path for copy in self._copies.values())

    def settle(
        self,
        entries: Sequence[Blocklist],
        found: Sequence[ListFile],
        errors: Mapping[Path, str],
        count: Callable[[ListFile], int],
    ) -> tuple[list[ListFile], list[str]]:
        """Returns the lists to use, and a sentence on those that copies stand in for.

        `errors` are those of patterns that led to no lists. `count` is asked only for lists that have changed.
        """
        seen, categories = {file.path for file in found}, {entry.path: entry.category for entry in entries}
        present = in_force(found)
        gone = [
            ListFile(copy.path, b"", copy.path, copy.origin, copy.pattern, categories[copy.pattern], copy.aliases)
            for copy in self._copies.values()
            if copy.pattern in categories and copy.path not in seen
        ]
        self._versions = {file.path: file.version() for file in present}
        causes = {file.path: errors[file.pattern] for file in gone if file.pattern in errors}
        counts = Counter[Path]()
        for file in present:
            if copy := self._copies.get(file.path):
                try:
                    counts[file.path] = copy.entries if copy.version == self._versions[file.path] else count(file)
                except InputError as error:
                    causes[file.path] = str(error)
        gone = [file for file in gone if file.path in causes or not self._is_renamed(file, present, count)]

        known = [file for file in (*present, *gone) if file.path in self._copies]
        before, now = Counter[Path](), Counter[Path]()
        for file in known:
            before[file.origin] += self._copies[file.path].entries
            now[file.origin] += counts[file.path]
        held = {
            file.path: file
            for file in known
            if file.path in causes
            or _has_lost_most(self._copies[file.path].entries, counts[file.path])
            # Many short lists in one folder or archive are one long list.
            or (
                _has_lost_most(before[file.origin], now[file.origin])
                and counts[file.path] * 2 < self._copies[file.path].entries
            )
        }
        files = [*present, *(file for file in gone if file.path in held)]
        files = [replace(one, content=self._file_of(one.path)) if one.path in held else one for one in files]
        return files, self._explain(held.values(), counts, causes)

    def _is_renamed(self, gone: ListFile, present: Sequence[ListFile], count: Callable[[ListFile], int]) -> bool:
        """As when a publisher splits a category's file, or dates the folder in its archive."""
        alike = (file for file in present if (file.pattern, file.category) == (gone.pattern, gone.category))
        brought = sum(count(file) for file in alike if file.path not in self._copies)
        return brought * 2 >= self._copies[gone.path].entries

    def _explain(self, held: Iterable[ListFile], counts: Counter[Path], causes: Mapping[Path, str]) -> list[str]:
        shrunk: dict[Path, list[Path]] = {}
        for file in held:
            if file.path not in causes:
                shrunk.setdefault(file.origin, []).append(file.path)
        sentences = [
            f"{cause}; its last good version stays in force until it is mended or taken out of the config"
            for cause in dict.fromkeys(causes.values())
        ]
        for origin, paths in shrunk.items():
            name, what = (
                (origin, f"{len(paths)} lists in {origin} have") if paths[1:] else (paths[0], f"{paths[0]} has")
            )
            before, now = sum(self._copies[path].entries for path in paths), sum(counts[path] for path in paths)
            sentences.append(
                f"{what} gone from {before:,} entries to {now:,}, so the last good version stays in force. "
                f"If that is meant, run `proxywatch lists accept {shlex.quote(str(name))}`"
            )
        return list(map(printable, sentences))

    def save(self, loaded: Iterable[tuple[ListFile, int]]) -> None:
        """Takes the lists that `settle` returned, each with its number of entries, and keeps just those."""
        copies = {}
        try:
            for file, entries in loaded:
                if copy := self._copy(file, entries):
                    copies[file.path] = copy
            if copies != self._copies:
                write_atomically(self._folder / _INDEX, _COPIES.dump_json(list(copies.values())), "index of lists")
                self._copies = copies
        except OSError as error:
            raise InputError(f"cannot keep the last good lists in {self._folder}: {error.strerror}") from None
        finally:
            kept = {copy.name for copy in self._copies.values()}
            with suppress(OSError):
                for path in self._folder.glob(_COPY.format("*")):
                    if path.name not in kept:
                        path.unlink()

    def _copy(self, file: ListFile, entries: int) -> Copy | None:
        old, version = self._copies.get(file.path), self._versions.get(file.path)
        if old and (file.content == self._file_of(file.path) or old.version == version):
            return replace(old, origin=file.origin, pattern=file.pattern, aliases=file.aliases, entries=entries)
        if not version or not entries:
            return None
        name = _COPY.format(secrets.token_hex(8))
        with file.open() as stream, os.fdopen(create_private(self._folder / name), "wb") as out:
            shutil.copyfileobj(stream, out)
            out.flush()
            os.fsync(out.fileno())
        # A file that has changed since it was read may not be the one that was counted.
        is_same = file.version() == version
        return Copy(name, file.path, file.origin, file.pattern, file.aliases, version, entries) if is_same else old

    def give_up(self, paths: Iterable[Path]) -> dict[Path, int]:
        """Drops the copies of the lists at or under each path, and returns how many entries they had."""
        chosen: dict[Path, list[Copy]] = {}
        for path in paths:
            place = path.resolve()
            chosen[path] = [
                one for one in self._copies.values() if place in map(Path.resolve, (one.path, *one.path.parents))
            ]
            if not chosen[path]:
                raise InputError(f"no last good version of {path} is kept; `proxywatch check` names those in force")
        for copies in chosen.values():
            for copy in copies:
                self._file_of(copy.path).unlink(missing_ok=True)
        write_atomically(self._mark, secrets.token_hex().encode(), "note of acceptance")
        return {path: sum(copy.entries for copy in copies) for path, copies in chosen.items()}

    def _file_of(self, path: Path) -> Path:
        return self._folder / self._copies[path].name


def _has_lost_most(before: int, now: int) -> bool:
    return before >= _LEAST_GUARDED and now * 2 < before
