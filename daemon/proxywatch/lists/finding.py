"""Finds the lists that a file, a glob, a folder of categories or an archive of one holds."""

import io
import lzma
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from proxywatch.base.errors import InputError
from proxywatch.base.globs import files_under, find_files, is_glob
from proxywatch.base.words import in_bytes, printable
from proxywatch.config.schema import Blocklist

USAGE = "usage"  # beside UT1's lists; it says `black` or `white`

_IN_CATEGORY = re.compile(r"(?:domains|urls)(?:\.\d+)?(?:\.txt)?(?:\.gz)?")
# What else squidGuard, e2guardian and the publishers keep among lists.
_NO_LIST = re.compile(
    r"(?:global_)?usage|\w*expressions?|(?:domains|urls)\.(?:db|diff|processed)|(?i:readme|licen[sc]e|copyright)(?:\.\w+)?"
)
_WHITE_NAME = re.compile(r"(?i)(?:white|allow)[ _-]?lists?|liste_blanche|exception\w+list")
_ARCHIVE_ERRORS = (OSError, EOFError, tarfile.TarError, zlib.error, lzma.LZMAError)

# A few kilobytes of gzip can stand for gigabytes of blank lines. Names don't pack nearly so well.
_MOST_EXPANSION, _ANY_EXPANSION_UP_TO = 200, 8_000_000
_MOST_IN_ARCHIVE, _MOST_MEMBERS = 500_000_000, 10_000


@dataclass(frozen=True, eq=False)
class ListFile:
    path: Path  # within an archive, as if that were a folder
    content: Path | bytes
    real: Path  # with links followed
    origin: Path  # the folder or archive in which it was found, or else itself
    pattern: Path  # as the config has it
    configured_category: str | None = None
    aliases: tuple[str, ...] = ()  # the categories of links to it
    allows: bool = False
    passed_over: str | None = None  # why it is not for this role

    @property
    def category(self) -> str:
        return self.configured_category or _category_of(self.path)

    def open(self) -> io.BufferedReader:
        if isinstance(self.content, bytes):
            return io.BufferedReader(io.BytesIO(self.content))
        return self.content.open("rb")

    def version(self) -> str | None:
        """Changes when the content does. A pipe has none."""
        if isinstance(self.content, bytes):
            return f"{len(self.content)} {zlib.crc32(self.content)}"
        with suppress(OSError):
            status = self.content.stat()
            return f"{status.st_size} {status.st_ino} {status.st_ctime_ns}" if self.content.is_file() else None
        return None


def find_lists(entry: Blocklist, allows: bool) -> list[ListFile]:
    """A glob may match nothing, but its folder must exist."""
    pattern = entry.path
    if not is_glob(pattern):
        files = _lists_at(pattern, is_named=True)
    elif (found := find_files(pattern)).errors:
        raise InputError(f"cannot read the lists {pattern}: {found.errors[0]}")
    else:
        paths = [*(path for path in found.paths if not _NO_LIST.fullmatch(path.name)), *found.folders]
        files = [file for path in paths for file in _lists_at(path, is_named=False)]

    def passed_over(file: ListFile, is_white: bool) -> str | None:
        is_among_others = file.origin not in (file.path, file.path.parent)
        if allows:
            return "it is not marked as a whitelist" if is_among_others and not is_white else None
        is_meant = entry.category and not is_among_others and not is_glob(pattern)
        return "it is a whitelist" if is_white and not is_meant else None

    return [
        replace(
            file,
            pattern=pattern,
            configured_category=entry.category,
            allows=allows,
            passed_over=passed_over(file, is_white),
        )
        for file, is_white in files
    ]


def in_force(found: Iterable[ListFile]) -> list[ListFile]:
    """Gives each list once, however many links and patterns lead to it, or once for each category that it is given."""
    by_real: dict[Path, list[ListFile]] = {}
    for file in found:
        if not file.passed_over:
            by_real.setdefault(file.real, []).append(file)
    files: list[ListFile] = []
    for same in by_real.values():
        if configured := {file.configured_category: file for file in same if file.configured_category}:
            files += configured.values()
        else:
            chosen = next((file for file in same if file.category == _category_of(file.real)), same[0])
            aliases = (name for file in same for name in (file.category, *file.aliases) if name != chosen.category)
            files.append(replace(chosen, aliases=tuple(dict.fromkeys(aliases))))
    return files


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
    return InputError(f"cannot read the list {path}: {cause}")


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(packed * _MOST_EXPANSION, _ANY_EXPANSION_UP_TO):
        raise InputError(f"the list {path} unpacks to more than {_MOST_EXPANSION} times its size, as no real one does")


def _category_of(path: Path) -> str:
    named_by = path.absolute().parent if path.name.partition(".")[0] in ("domains", "urls") else path
    name = re.sub(r"\.(?:tgz|tar(?:\.\w+)?|gz)$", "", named_by.name)
    return printable(Path(name).stem if named_by is path else name)


def _lists_at(path: Path, is_named: bool) -> list[tuple[ListFile, bool]]:
    """Gives each list, and whether it is a whitelist."""
    try:
        if path.is_dir():
            if (found := files_under(path)).errors:
                raise InputError(f"cannot read the lists {path}: {found.errors[0]}")
            files = [_on_disk(one, path) for one in found.paths if _IN_CATEGORY.fullmatch(one.name)]
            if is_named and not files and any(not _NO_LIST.fullmatch(one.name) for one in found.paths):
                raise InputError(f"{path} holds no CATEGORY/domains; name its files, as in {path / '*.txt'}")
        elif path.is_file() and tarfile.is_tarfile(path):
            return list(_in_archive(path))
        else:
            files = [_on_disk(path, path)]
        return [(file, _is_white(file, _usage_on_disk)) for file in files]
    except _ARCHIVE_ERRORS as error:
        raise unreadable(Path(getattr(error, "filename", None) or path), error) from None


def _on_disk(path: Path, origin: Path) -> ListFile:
    if not path.is_fifo():
        path.open("rb").close()
    return ListFile(path, path, Path(os.path.realpath(path)), origin, origin)


def _usage_on_disk(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _is_white(file: ListFile, read: Callable[[Path], bytes]) -> bool:
    usages = (read(path.with_name(USAGE)) for path in (file.path, file.real))
    is_marked = any(re.search(r"(?im)^[ \t]*white\b", usage.decode("utf-8-sig", "replace")) for usage in usages)
    return is_marked or bool(_WHITE_NAME.fullmatch(file.category))


def _in_archive(path: Path) -> Iterator[tuple[ListFile, bool]]:
    """Nothing is unpacked to disk, so no member's name or link can lead out of the archive."""
    contents: dict[Path, bytes] = {}
    links: dict[Path, Path] = {}

    def within(*parts: str) -> Path:
        return path / posixpath.normpath(posixpath.join("/", *parts)).lstrip("/")

    with tarfile.open(path) as archive:
        for number, member in enumerate(archive):
            check_expansion(path, path.stat().st_size, end := member.offset_data + member.size)
            if end > _MOST_IN_ARCHIVE or number >= _MOST_MEMBERS:
                limits = f"{in_bytes(_MOST_IN_ARCHIVE)} or {_MOST_MEMBERS:,} files"
                raise InputError(f"the archive {path} holds more than {limits}; unpack it, and name its folder")
            name = within(member.name)
            if member.issym() or member.islnk():
                links[name] = within(posixpath.dirname(member.name) if member.issym() else "", member.linkname)
            elif (name.name == USAGE or _IN_CATEGORY.fullmatch(name.name)) and (stream := archive.extractfile(member)):
                contents[name] = stream.read()

    reals = {name: name for name in contents}
    by_folder: dict[Path, list[Path]] = {}
    for name in contents:
        by_folder.setdefault(name.parent, []).append(name)
    for link, target in links.items():
        reals |= {link: target} if target in contents else {link / one.name: one for one in by_folder.get(target, ())}
    if not (names := sorted(name for name in reals if _IN_CATEGORY.fullmatch(name.name))):
        raise InputError(f"the archive {path} holds no CATEGORY/domains; unpack it, and name its files")
    for name in names:
        file = ListFile(name, contents[reals[name]], reals[name], path, path)
        yield file, _is_white(file, lambda usage: contents.get(reals.get(usage, usage), b""))
