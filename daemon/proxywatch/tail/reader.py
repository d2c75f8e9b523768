"""Reads on in a set of files, whichever log each of them turns out to hold.

A log is known by its bytes alone. A file is only a view of one, so a rename, a copy, compression or a new inode is the
same case: another view, read from the log's bookmark onwards. Truncation and a reused inode are the opposite case: the
file stops matching the bookmark and is identified afresh.
"""

from dataclasses import replace

from proxywatch.logs.parsed import Parser
from proxywatch.tail.bookmarks import OPENING_BYTES, Bookmark, Bookmarks, Match, digest, read_opening
from proxywatch.tail.chunk import Chunk, ReplacedError, read_chunk
from proxywatch.tail.content import CompressedContent
from proxywatch.tail.file import LogFile
from proxywatch.tail.history import History
from proxywatch.tail.lines import Cut
from proxywatch.tail.poll import Loss, PollResult

# A backlog holds one chunk of every file, to know whose turn is next. The first is small, as there may be thousands.
FIRST_CHUNK_BYTES = 16 << 10


class LogReader:
    def __init__(self, bookmarks: Bookmarks, parse: Parser, finished: bool) -> None:
        self.bookmarks = bookmarks
        self._parse = parse
        self.history = History()
        self._finished = finished

    def read(self, file: LogFile, wanted: int, now: float, poll: PollResult) -> None:
        """Adds an identified file's next chunk to the poll. Raises ReplacedError if it changed under us."""
        if file.is_copy or not file.log:
            return
        if not (bookmark := self.bookmarks.borrow(file.log)):
            if file.changed:
                poll.grown.add(file.log)
            return
        file.changed = False
        try:
            chunk = self._next_chunk(file, bookmark, wanted, now, poll)
        except BaseException:
            self.bookmarks.put_back(bookmark)
            raise
        if chunk:
            poll.chunks.append(chunk)  # whoever takes the chunk puts the bookmark back
        else:
            self.bookmarks.put_back(_noting_compressed_copy(file, bookmark, poll))

    def identify(self, file: LogFile, others: list[LogFile], now: float, poll: PollResult, only: str = "") -> bool:
        """Works out which log the file holds, and returns whether it could. `only` rules out all other logs."""
        # A compressor's output is empty at first, and so looks plain.
        content = file.content = file.open().as_text()
        if self._finished or isinstance(content, CompressedContent):
            file.final = content.end_of_data()
        opening = read_opening(content, file.final, self._finished)
        if isinstance(opening, Cut):
            file.pending, file.unread = opening.at_hole and file.wait_at_hole(now), 0
            poll.again |= file.pending
            return False

        candidates = self.bookmarks.opening_with(opening)
        bookmark, match = file.find_among(candidates, others) or (None, Match.CONTINUES)
        if only and (not bookmark or bookmark.id != only):
            return False
        if not bookmark:
            number = max((int(other.id.partition(".")[2]) + 1 for other in candidates), default=0)
            bookmark = Bookmark(f"{opening}.{number}", opening, file.path, history_end=self._history_end(file))
            self.bookmarks.add(bookmark)
        if self.history.files.pop(file.path, None):
            poll.history = self.history.stored()
        file.log, file.is_copy = bookmark.id, match is not Match.CONTINUES
        if file.is_copy:
            file.pending, file.unread = False, 0
        return True

    def _history_end(self, file: LogFile) -> int:
        inode, size = self.history.files.get(file.path, (0, 0))
        if inode != file.status.st_ino or file.status.st_size < size:
            return 0
        return file.final if isinstance(file.content, CompressedContent) else size

    def _next_chunk(self, file: LogFile, bookmark: Bookmark, wanted: int, now: float, poll: PollResult) -> Chunk | None:
        content = file.open()
        if not file.was_read:
            wanted = min(wanted, FIRST_CHUNK_BYTES)
        here = replace(bookmark, path=file.path) if file.matched else bookmark
        chunk = read_chunk(content, here, self._parse, wanted, file.final, self._finished)

        if isinstance(chunk, Chunk):
            # Until its first line is behind it, a bookmark's marks would fit any log with the same header.
            if (
                bookmark.offset < OPENING_BYTES
                and read_opening(content, file.final, self._finished) != bookmark.opening
            ):
                raise ReplacedError
            file.was_read = True
            file.pending, file.unread = True, content.unread(chunk.after.offset) if chunk.more else 0
            file.changed_at, file.half_line, file.half_line_reported = now, 0, False
            if chunk.hole_bytes:
                poll.losses.append(Loss("nul_run", file.path, chunk.hole_bytes))
            return chunk
        file.pending, file.unread = chunk.at_hole and file.wait_at_hole(now), 0
        file.half_line = 0 if chunk.at_hole else max(0, content.size() - bookmark.offset)
        poll.again |= file.pending
        return None


def _noting_compressed_copy(file: LogFile, bookmark: Bookmark, poll: PollResult) -> Bookmark:
    content = file.content
    if not isinstance(content, CompressedContent) or not content.complete or content.declared_size() is not None:
        return bookmark
    if (packed := digest(content.packed_end())) == bookmark.packed or content.unread(bookmark.offset):
        return bookmark
    poll.bookmarks.append(replace(bookmark, packed=packed))
    return poll.bookmarks[-1]
