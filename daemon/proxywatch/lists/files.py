"""Finds and reads the files of blocklists and allowlists."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.globs import find_files, is_glob
from proxywatch.lists.syntax import explain_unusable, read_entries
from proxywatch.names.addresses import Ranges, is_address
from proxywatch.names.coverage import with_parents

# A list of millions is read in blocks of this many characters, to keep the peak of memory low.
_BLOCK = 2_000_000
_MAX_QUOTED = 100


@dataclass(frozen=True, eq=False)
class ListFile:
    path: Path
    entries: pl.DataFrame  # line (from 1), host, ip (an address or a CIDR range)
    problems: pl.DataFrame  # line, text (printable), reason

    @property
    def category(self) -> str:
        return category_of(self.path)


def category_of(path: Path) -> str:
    return path.absolute().parent.name if path.name == "domains" else path.stem


def expand(patterns: Iterable[Path | str]) -> list[Path]:
    """Returns each file once. A glob may match nothing, but its folder must exist."""
    paths: list[Path] = []
    for pattern in map(Path, patterns):
        if not is_glob(pattern):
            paths.append(pattern)
        elif (found := find_files(pattern)).errors:
            raise InputError(f"cannot read the lists {pattern}: {found.errors[0]}")
        else:
            paths += found.paths
    for path in paths:
        if not path.is_fifo():
            try:
                path.open("rb").close()
            except OSError as error:
                raise _unreadable(path, error) from None
    return list(dict.fromkeys(paths))


def read_list(path: Path) -> ListFile:
    blocks = list(read_blocks(path))
    return ListFile(path, pl.concat(block.entries for block in blocks), pl.concat(block.problems for block in blocks))


def read_blocks(path: Path, only: str | None = None) -> Iterator[ListFile]:
    """Gives the file in parts, at least one. With `only`, lines that don't match that pattern are passed over."""
    first_line = 1
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            while (text := file.read(_BLOCK) + file.readline()) or first_line == 1:
                if "\0" in text:
                    raise InputError(f"the list {path} is UTF-16 or binary data; save it as UTF-8 text")
                lines = pl.DataFrame({"text": [text.removesuffix("\n")]}).select(pl.col("text").str.split("\n"))
                lines = lines.explode("text", empty_as_null=False).with_row_index("line", first_line)
                yield _read_block(path, lines.filter(pl.col("text").str.contains(only)) if only else lines)
                first_line += lines.height
    except OSError as error:
        raise _unreadable(path, error) from None


def _read_block(path: Path, lines: pl.DataFrame) -> ListFile:
    entries = read_entries(lines)
    usable = pl.col("host").is_not_null() | pl.col("ip").is_not_null()
    text = pl.col("text")
    quoted = text.str.head(_MAX_QUOTED).str.replace_all("\t", " ", literal=True).str.replace_all(r"\p{C}", "\ufffd")
    problems = entries.filter(~usable).select("line", quoted, reason=explain_unusable(text))
    return ListFile(path, entries.filter(usable).select("line", "host", "ip"), problems)


def _unreadable(path: Path, error: OSError) -> InputError:
    hint = f"; name its files, as in {path / '*.txt'}" if isinstance(error, IsADirectoryError) else ""
    return InputError(f"cannot read the list {path}: {error.strerror}{hint}")


class Listing(NamedTuple):
    entry: str
    category: str
    path: Path
    line: int


def listings_of(name: str, patterns: list[Path]) -> Iterator[Listing]:
    for path in expand(patterns):
        for block in read_blocks(path, only=_may_cover(name)):
            entries = block.entries.select("line", entry=pl.coalesce("host", "ip"))
            ranges = Ranges(entries.filter(pl.col("entry").str.contains("/"))["entry"])
            covering = [*with_parents(name), ranges.covering(name) or name]
            for line, entry in entries.filter(pl.col("entry").is_in(covering)).iter_rows():
                yield Listing(entry, block.category, path, line)


def _may_cover(name: str) -> str:
    """A pattern for lines that hold the name or a domain above it, or might once they are decoded."""
    spelt_otherwise = r"[^\x00-\x7f]|%|0x" + (r"|/\d|:" if is_address(name) else "")
    names = "|".join(map(re.escape, with_parents(name)))
    return rf"(?i-u:(?:^|[\s/@|*\x22',;])\.?(?:{names})\b)|{spelt_otherwise}"
