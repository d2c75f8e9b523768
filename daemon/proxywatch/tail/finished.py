"""Reads files that are no longer being written: from the top, or on from their bookmarks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from proxywatch.base.errors import InputError
from proxywatch.logs.parsed import FileStats, Parser
from proxywatch.tail.bookmarks import Bookmark, Bookmarks
from proxywatch.tail.chunk import CHUNK_BYTES, Chunk, ReplacedError, read_chunk
from proxywatch.tail.content import FileContent, UnusableFileError, open_content
from proxywatch.tail.file import LogFile
from proxywatch.tail.follower import MAX_OPEN_FILES
from proxywatch.tail.lines import LEAST_READ
from proxywatch.tail.poll import Loss, PollResult
from proxywatch.tail.reader import LogReader


def read_finished(path: Path, parse: Parser, chunk_bytes: int = CHUNK_BYTES) -> Iterator[Chunk]:
    try:
        with _naming_errors(path), closing(open_content(path)) as content:
            yield from _chunks(content, parse, chunk_bytes)
    except ReplacedError:
        raise InputError(f"{path} was truncated while it was being read") from None


@contextmanager
def _naming_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _require_complete(content: FileContent) -> None:
    """For a file that has been read to its end."""
    if not content.complete:
        raise UnusableFileError(f"{content.path} is a compressed file that has been cut short")


def _chunks(content: FileContent, parse: Parser, chunk_bytes: int) -> Iterator[Chunk]:
    bookmark, final = Bookmark(path=content.path), content.end_of_data()
    while isinstance(chunk := read_chunk(content, bookmark, parse, chunk_bytes, final, finished=True), Chunk):
        yield chunk
        bookmark = chunk.after
    _require_complete(content)
    if rest := content.read(bookmark.offset, LEAST_READ).rstrip(b"\0"):
        # Half a line: the parser says what is wrong with it.
        yield Chunk(parse(rest + b"\n", bookmark.context), bookmark, bookmark, b"", rest, False)


class Backlog:
    """Unlike a follower, this stops at the first file that it can't read."""

    def __init__(self, logs: dict[Path, Parser], bookmarks: Bookmarks) -> None:
        self.name = "replay"
        self.stopping = False
        self._readers: dict[LogFile, LogReader] = {}
        for path, parse in logs.items():
            with _naming_errors(path):
                file = LogFile(str(path.absolute()), status := path.stat(), 0.0, unread=status.st_size)
                file.open()
                file.close()
            self._readers[file] = LogReader(bookmarks, parse, finished=True)
        self._files = list(self._readers)
        self._open: list[LogFile] = []
        self.file_stats: dict[str, FileStats] = {}  # of the files that were read from their start

    def poll(self, wanted: int) -> PollResult:
        poll = PollResult()
        for file in self._files:
            if file.pending and not self.stopping:
                with _naming_errors(file.path):
                    self._read(file, wanted, poll)
        for chunk in poll.chunks:
            if chunk.offset == 0:
                self.file_stats[chunk.after.path] = FileStats()
            if stats := self.file_stats.get(chunk.after.path):
                stats.add(chunk.parsed)
        poll.again = any(file.pending for file in self._files)
        return poll

    def _read(self, file: LogFile, wanted: int, poll: PollResult) -> None:
        reader = self._readers[file]
        try:
            if file.log or reader.identify(file, self._files, 0.0, poll):
                reader.read(file, wanted, 0.0, poll)
        except ReplacedError:
            file.start_over()  # it only began like another file
        if not file.pending:
            if file.content and not file.is_copy:
                _require_complete(file.content)
            if file.half_line:
                poll.losses.append(Loss("unfinished_line", file.path, file.half_line))
            file.close()
        elif file.content and file not in self._open:
            self._open.append(file)
            if len(self._open) > MAX_OPEN_FILES:
                self._open.pop(0).close()

    def lag(self) -> int:
        return sum(file.unread for file in self._files)

    def close(self) -> None:
        for file in self._files:
            file.close()
