"""One file on disk, and the log that it holds at the moment."""

import errno
import os
from contextlib import closing, suppress
from dataclasses import dataclass

from proxywatch.tail.bookmarks import Bookmark, Match, is_prefix
from proxywatch.tail.content import CompressedContent, FileContent, UnusableFileError, open_content

# How long NULs that have data after them may take to fill in, as they do on SMB and NFS.
HOLE_PATIENCE = 5.0

Inode = tuple[int, int]


def inode_of(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


@dataclass(eq=False)
class LogFile:
    path: str
    status: os.stat_result
    changed_at: float
    tried_at: float = 0.0
    matched: bool = True  # by the glob, at the last scan
    renamed: bool = False
    was_read: bool = False  # by this process
    content: FileContent | None = None
    log: str | None = None  # its bookmark's id
    is_copy: bool = False  # of lines that have been read, with nothing to add so far
    pending: bool = True  # it may hold lines that are unread
    changed: bool = True  # since it was last read
    unread: int = 0
    problem: str | None = None
    half_line: int = 0  # bytes after the last line break
    half_line_reported: bool = False
    final: int = 0  # holes before this offset are there to stay
    _hole_seen: tuple[float, int] | None = None

    @property
    def at_hole(self) -> bool:
        return self._hole_seen is not None

    def observe(self, status: os.stat_result, now: float) -> None:
        old, self.status = self.status, status
        if (old.st_size, old.st_mtime_ns, old.st_ctime_ns) != (status.st_size, status.st_mtime_ns, status.st_ctime_ns):
            self.changed_at, self.changed, self.pending, self.is_copy = now, True, True, False

    def open(self) -> FileContent:
        if not self.content:
            content = open_content(self.path)
            if inode_of(content.stat()) != inode_of(self.status):
                content.close()
                raise FileNotFoundError(errno.ENOENT, "rotated since the scan")
            self.content = content
        return self.content

    def close(self) -> None:
        content, self.content = self.content, None
        if content:
            with suppress(OSError):
                content.close()

    def start_over(self) -> None:
        """Forgets which log this is, as its bytes have changed."""
        self.log, self.final, self._hole_seen, self.half_line = None, 0, None, 0
        self.pending = self.changed = True

    def wait_at_hole(self, now: float) -> bool:
        """Returns whether more of the file has now been waited on long enough to call its holes lasting."""
        known = self.final
        if self._hole_seen and now - self._hole_seen[0] >= HOLE_PATIENCE:
            self.final, self._hole_seen = max(known, self._hole_seen[1]), None
        if not self._hole_seen and self.final == known:
            self._hole_seen = now, self.open().end_of_data()
        return self.final > known

    def find_among(self, candidates: list[Bookmark], others: list["LogFile"]) -> tuple[Bookmark, Match] | None:
        """Returns which of the logs that open alike this file holds, if any."""
        content = self.open()
        furthest_first = sorted(candidates, key=lambda bookmark: -bookmark.offset)
        matches = [(bookmark, bookmark.match(content)) for bookmark in furthest_first]
        for bookmark, match in matches:
            if match in (Match.CONTINUES, Match.SAME):
                return bookmark, match
        for bookmark, match in matches:
            if match is Match.SHORTER and not _differs_from_original(content, bookmark, others):
                return bookmark, match
        return None


def _differs_from_original(shorter: FileContent, bookmark: Bookmark, files: list[LogFile]) -> bool:
    """Tells a look-alike from a partial copy, by any file that still holds all that was read of the log."""
    for path in {bookmark.path, *(file.path for file in files if file.log == bookmark.id)}:
        with suppress(OSError, UnusableFileError), closing(open_content(path)) as whole:
            differs = not isinstance(whole, CompressedContent) and not is_prefix(shorter, whole)
            # Checked last, since `copytruncate` may empty the original during the comparison.
            if differs and bookmark.match(whole) is Match.CONTINUES:
                return True
    return False
