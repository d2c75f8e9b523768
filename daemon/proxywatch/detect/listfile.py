"""Finds and reads the files of blocklists and allowlists."""

import glob
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from proxywatch.detect.entries import explain_unusable, read_entries
from proxywatch.errors import InputError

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
        try:
            paths += [pattern] if pattern.exists() or not _is_glob(pattern) else _matches(pattern)
        except OSError as error:
            raise InputError(f"cannot read the lists {pattern}: {error.filename}: {error.strerror}") from None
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


def _is_glob(path: Path) -> bool:
    return any(character in str(path) for character in "*?[")


def _matches(pattern: Path) -> list[Path]:
    folder = next(parent for parent in pattern.parents if not _is_glob(parent) or parent.exists())
    # glob passes over a missing or closed folder in silence.
    next(folder.iterdir(), None)
    names = glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(folder / name for name in names if not (folder / name).is_dir())


def _unreadable(path: Path, error: OSError) -> InputError:
    hint = f"; name its files, as in {path / '*.txt'}" if isinstance(error, IsADirectoryError) else ""
    return InputError(f"cannot read the list {path}: {error.strerror}{hint}")
