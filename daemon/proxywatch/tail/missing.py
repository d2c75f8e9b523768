"""Logs that have lost their file. The rest of one is read from any copy that turns up, or else is reported lost."""

from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from proxywatch.tail.bookmark import Bookmark
from proxywatch.tail.content import UnusableFileError
from proxywatch.tail.file import Inode, LogFile, inode_of
from proxywatch.tail.find import find_files
from proxywatch.tail.look import Look, Loss
from proxywatch.tail.reader import Reader

_COPY_PATIENCE = 2.0
_SOUGHT_AT_START = 16  # the logs that were read last


class Missing:
    def __init__(self, pattern: str, reader: Reader, now: float) -> None:
        self._reader = reader
        # Since when, and what kind of loss it is if no other file has the log.
        self._logs: dict[str, tuple[float, str]] = {}
        restored = [bookmark for bookmark in reader.shelf.restored if fnmatchcase(bookmark.path, pattern)]
        for age, bookmark in enumerate(reversed(restored)):
            if bookmark.size > bookmark.offset or age < _SOUGHT_AT_START:
                self.add(bookmark.id, "deleted" if age else "truncated", now)

    def add(self, log: str, reason: str, now: float) -> None:
        self._logs.setdefault(log, (now, reason))

    def seek(self, files: dict[Inode, LogFile], out_of_reach: bool, now: float, look: Look) -> list[LogFile]:
        """Returns the copies that it found among files which the glob doesn't match."""
        found = []
        for log, (since, reason) in list(self._logs.items()):
            views = [file for file in files.values() if file.log == log]
            if any(view.pending for view in views) or not (bookmark := self._reader.shelf.borrow(log)):
                continue
            if not views and (copy := self._find_copy(bookmark, files, now)):
                found.append(copy)
            elif views and bookmark.size <= bookmark.offset:
                del self._logs[log]
            elif now - since > _COPY_PATIENCE:
                del self._logs[log]
                in_its_place = [file for file in files.values() if file.path == bookmark.path]
                # What can't be read just now may well be there.
                if not (out_of_reach or any(file.problem or file.at_hole for file in in_its_place)):
                    bookmark = _give_up(bookmark, reason if in_its_place else "deleted", look)
            self._reader.shelf.put_back(bookmark)
        return found

    def _find_copy(self, bookmark: Bookmark, files: dict[Inode, LogFile], now: float) -> LogFile | None:
        """Rotation leaves `access.log.1` beside `access.log`."""
        path = Path(bookmark.path)
        beside = find_files(Path(escape(str(path.parent)), escape(path.name.split(".")[0]) + "*"))
        for name, status in beside.stats.items():
            if inode_of(status) not in files:
                file = LogFile(name, status, now, matched=False)
                with suppress(OSError, UnusableFileError):
                    self._reader.identify(file, [], now, Look(), only=bookmark.id)
                if file.log:
                    return file
                file.close()
        return None


def _give_up(bookmark: Bookmark, reason: str, look: Look) -> Bookmark:
    unread = max(0, bookmark.size - bookmark.offset)
    if unread or reason == "truncated":
        look.losses.append(Loss(reason, bookmark.path, unread))
    # With no path, it is not sought again at the next start.
    look.bookmarks.append(replace(bookmark, size=bookmark.offset, path=""))
    return look.bookmarks[-1]
