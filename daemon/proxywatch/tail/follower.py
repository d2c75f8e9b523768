"""Follows the files that one glob matches, through rotation, truncation and deletion."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from proxywatch.base.globs import find_files, fixed_folder
from proxywatch.base.times import TimeBudget
from proxywatch.logs.parsed import Parser
from proxywatch.tail.bookmarks import Bookmark, Bookmarks
from proxywatch.tail.chunk import ReplacedError
from proxywatch.tail.compression import SUFFIXES
from proxywatch.tail.content import CompressedContent, UnusableFileError
from proxywatch.tail.file import Inode, LogFile, inode_of
from proxywatch.tail.history import History, StoredHistory
from proxywatch.tail.poll import Loss, PollResult
from proxywatch.tail.reader import LogReader

MAX_OPEN_FILES = 16
# A writer goes on appending to a rotated or deleted file until it is told to reopen its log.
WRITER_PATIENCE = 5.0
RENAMED_PATIENCE = 86_400.0
# A file that kept its name may only be waiting for its writer's buffer to fill.
HALF_LINE_PATIENCE = 60.0
_COMPRESSOR_PATIENCE = 0.5
_RESTING_POLL = 1.0
# A rotation takes up to three. There must be a limit, as a copy that is being made differs at every pass.
_MOST_PASSES = 8
_SCAN_SHARE = 1 / 700  # of the time, however many files match


class Follower:
    """`history` is None for a source that is new. `followed` has that of each source so far, by its pattern."""

    def __init__(
        self,
        pattern: Path,
        parse: Parser,
        bookmarks: Bookmarks,
        history: StoredHistory | None,
        clock: Callable[[], float] = time.monotonic,
        followed: Mapping[str, History] | None = None,
    ) -> None:
        self.name = str(pattern)
        self._pattern = pattern
        self.stopping = False
        self._reader = LogReader(bookmarks, parse, finished=False)
        self._reader.history = History.starting_now() if history is None else History(**deepcopy(history))
        self._is_new = history is None
        self._followed = followed or {}
        self._clock = clock
        self._files: dict[Inode, LogFile] = {}
        self._active: list[LogFile] = []
        self._scan_problems: list[str] = []
        self._out_of_reach = False
        self._scanning = TimeBudget(_SCAN_SHARE)
        self._missing = MissingLogs(self.name, self._reader, clock())

    def scan_soon(self) -> None:
        self._scanning.reset()

    def poll(self, wanted: int) -> PollResult:
        now, poll = self._clock(), PollResult()
        if self._is_new:
            # Reading waits for the next poll, so that the history is on disk before the daemon says it is ready.
            self._scan(now, poll)
            self._is_new, poll.history, poll.again = False, self._reader.history.stored(), True
        else:
            self._read_all(wanted, now, poll)
            self._let_go(now, poll)
        poll.problems = [*self._scan_problems, *(file.problem for file in self._active if file.problem)]
        return poll

    def fully_read(self) -> dict[str, int]:
        """Returns the size of each file that has nothing unread, but which its log's bookmark may not name."""
        files = [file for file in list(self._files.values()) if file.matched and not file.pending and not file.problem]
        return {file.path: file.status.st_size for file in files if file.renamed or not (file.log and file.was_read)}

    def lag(self) -> int:
        return sum(file.unread for file in self._active)

    def close(self) -> None:
        for file in self._active:
            file.close()

    def _read_all(self, wanted: int, now: float, poll: PollResult) -> None:
        """Goes over the files until they are as the last scan found them.

        Lines are merged by time once the poll is over, so a log that is left for the next poll would be overtaken.
        """
        for _ in range(_MOST_PASSES):
            if now >= self._scanning.due:
                self._scan(now, poll)
            self._identify_new(now, poll)
            self._read_each(self._active, wanted, now, poll)
            self._read_each(self._adopt_copies(now, poll), wanted, now, poll)
            if now <= self._scanning.due:
                return

    def _scan(self, now: float, poll: PollResult) -> None:
        started = time.thread_time()
        found = find_files(self._pattern)
        self._scan_problems, self._out_of_reach = found.problems, found.forbidden
        seen = {inode_of(status): (path, status) for path, status in found.stats.items()}
        for inode, file in list(self._files.items()):
            file.matched = inode in seen
            if not file.matched and not file.content:
                self._drop(file, now, poll)
        new = dict(file for inode, file in seen.items() if inode not in self._files)
        for inode, (path, status) in seen.items():
            file = self._files.get(inode) or self._track(path, status, now)
            file.renamed |= file.path != path
            file.path = path
            file.observe(status, now)
        active = (file for file in self._files.values() if file.pending or file.content or file.problem)
        self._active = sorted(active, key=lambda file: (file.status.st_mtime_ns, file.path))
        self._scanning.reset()  # an early scan must not add its pause to what is left of the last one
        self._scanning.spend(now, time.thread_time() - started)

        history, root = self._reader.history, None if found.forbidden else fixed_folder(self._pattern)
        if history.look(root, new, self._followed):
            poll.history = history.stored()

    def _track(self, path: str, status: os.stat_result, now: float) -> LogFile:
        age = max(0.0, time.time() - status.st_mtime)
        file = self._files[inode_of(status)] = LogFile(path, status, now - age, unread=status.st_size)
        return file

    def _identify_new(self, now: float, poll: PollResult) -> None:
        unknown = [file for file in self._active if file.log is None]
        others = list(self._files.values()) if unknown else []
        for file in unknown:
            with self._handling(file, now, poll):
                if self._is_due(file, now):
                    self._reader.identify(file, others, now, poll)
                    file.problem = None
        if any(file.log for file in unknown):
            self.scan_soon()  # it may have come of a rotation since the scan, which left earlier lines in another file

    def _read_each(self, files: list[LogFile], wanted: int, now: float, poll: PollResult) -> None:
        for file in files:
            if file.log:
                with self._handling(file, now, poll):
                    if self._is_due(file, now):
                        self._reader.read(file, wanted, now, poll)
                        file.problem, file.tried_at = None, now
                    self._note_half_line(file, now, poll)

    def _is_due(self, file: LogFile, now: float) -> bool:
        if file.content:
            file.observe(file.content.stat(), now)
        # Neither size nor time need change when NULs fill in, so an open file is tried even if they haven't.
        is_resting = (
            now - file.changed_at > WRITER_PATIENCE and now - file.tried_at < _RESTING_POLL and not file.at_hole
        )
        may_have_lines = file.pending or bool(file.content and not file.is_copy and not is_resting)
        return may_have_lines and not self.stopping and not _is_being_compressed(file, now)

    @contextmanager
    def _handling(self, file: LogFile, now: float, poll: PollResult) -> Iterator[None]:
        """Whatever goes wrong with one file stays with that file."""
        was_open = bool(file.content)
        try:
            yield
        except ReplacedError:
            # An inode can't be reused while we hold it open.
            self._lose_sight(file, "truncated" if was_open else "deleted", now, poll)
            file.start_over()
            self.scan_soon()
            poll.again = True
        except FileNotFoundError:
            self.scan_soon()
        except OSError as error:
            file.problem, file.pending = f"cannot read {file.path}: {error.strerror}", True
            file.close()
        except UnusableFileError as error:
            file.problem, file.pending, file.unread = str(error), False, 0
            file.close()
        self._close_spare(file)

    def _note_half_line(self, file: LogFile, now: float, poll: PollResult) -> None:
        quiet = now - file.changed_at
        if isinstance(file.content, CompressedContent) and not file.pending:
            if file.is_copy or file.content.complete:
                _report_half_line(file, poll)
                file.close()
            elif quiet > WRITER_PATIENCE:
                poll.losses.append(Loss("damaged_gzip", file.path))
                file.close()
        elif file.half_line and not file.half_line_reported:
            rotated = file.renamed or not file.matched
            superseded = any(other.changed_at > file.changed_at for other in self._active)
            if (rotated and quiet > WRITER_PATIENCE) or (superseded and quiet > HALF_LINE_PATIENCE):
                _report_half_line(file, poll)

    def _close_spare(self, just_read: LogFile) -> None:
        """Keeps the files that changed last open, so that they can be read on if they are renamed or deleted."""
        if not just_read.content:
            return
        closable = [file for file in self._active if file.content and (file.matched or not file.pending)]
        if len(closable) > MAX_OPEN_FILES:
            min(closable, key=lambda file: file.changed_at).close()

    def _let_go(self, now: float, poll: PollResult) -> None:
        for file in self._active:
            patience = RENAMED_PATIENCE if file.status.st_nlink else WRITER_PATIENCE
            abandoned = not file.pending and now - file.changed_at > patience
            if not file.matched and (abandoned or not file.content):
                self._drop(file, now, poll)
        self._active = [file for file in self._active if self._files.get(inode_of(file.status)) is file]

    def _drop(self, file: LogFile, now: float, poll: PollResult) -> None:
        file.close()
        self._files.pop(inode_of(file.status), None)
        self._lose_sight(file, "deleted", now, poll)

    def _lose_sight(self, file: LogFile, reason: str, now: float, poll: PollResult) -> None:
        if file.log:
            self._missing.add(file.log, reason, now)
        if reason == "deleted":
            _report_half_line(file, poll)

    def _adopt_copies(self, now: float, poll: PollResult) -> list[LogFile]:
        copies = self._missing.seek(self._files, self._out_of_reach, now, poll)
        self._files.update((inode_of(copy.status), copy) for copy in copies)
        self._active += copies
        return copies


def _is_being_compressed(file: LogFile, now: float) -> bool:
    """Telling which log a large compressed file holds is quick once it is whole, and slow before."""
    is_large = file.status.st_size > 1 << 20
    return is_large and file.path.endswith(SUFFIXES) and now - file.changed_at < _COMPRESSOR_PATIENCE


def _report_half_line(file: LogFile, poll: PollResult) -> None:
    if file.half_line and not file.half_line_reported:
        poll.losses.append(Loss("unfinished_line", file.path, file.half_line))
        file.half_line_reported = True


_COPY_PATIENCE = 2.0
_SOUGHT_AT_START = 16  # the logs that were read last


class MissingLogs:
    """Logs that have lost their file. The rest of one is read from any copy that turns up, or else is reported lost."""

    def __init__(self, pattern: str, reader: LogReader, now: float) -> None:
        self._reader = reader
        # Since when, and what kind of loss it is if no other file has the log.
        self._logs: dict[str, tuple[float, str]] = {}
        restored = [bookmark for bookmark in reader.bookmarks.restored if fnmatchcase(bookmark.path, pattern)]
        for age, bookmark in enumerate(reversed(restored)):
            if bookmark.size > bookmark.offset or age < _SOUGHT_AT_START:
                self.add(bookmark.id, "deleted" if age else "truncated", now)

    def add(self, log: str, reason: str, now: float) -> None:
        self._logs.setdefault(log, (now, reason))

    def seek(self, files: dict[Inode, LogFile], out_of_reach: bool, now: float, poll: PollResult) -> list[LogFile]:
        """Returns the copies that it found among files which the glob doesn't match."""
        found = []
        for log, (since, reason) in list(self._logs.items()):
            views = [file for file in files.values() if file.log == log]
            if any(view.pending for view in views) or not (bookmark := self._reader.bookmarks.borrow(log)):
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
                    bookmark = _give_up(bookmark, reason if in_its_place else "deleted", poll)
            self._reader.bookmarks.put_back(bookmark)
        return found

    def _find_copy(self, bookmark: Bookmark, files: dict[Inode, LogFile], now: float) -> LogFile | None:
        """Rotation leaves `access.log.1` beside `access.log`."""
        path = Path(bookmark.path)
        beside = find_files(Path(escape(str(path.parent)), escape(path.name.split(".")[0]) + "*"))
        for name, status in beside.stats.items():
            if inode_of(status) not in files:
                file = LogFile(name, status, now, matched=False)
                with suppress(OSError, UnusableFileError):
                    self._reader.identify(file, [], now, PollResult(), only=bookmark.id)
                if file.log:
                    return file
                file.close()
        return None


def _give_up(bookmark: Bookmark, reason: str, poll: PollResult) -> Bookmark:
    unread = max(0, bookmark.size - bookmark.offset)
    if unread or reason == "truncated":
        poll.losses.append(Loss(reason, bookmark.path, unread))
    # With no path, it is not sought again at the next start.
    poll.bookmarks.append(replace(bookmark, size=bookmark.offset, path=""))
    return poll.bookmarks[-1]
