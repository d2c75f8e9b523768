"""Reads a finished file from top to bottom, remembering nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from proxywatch.errors import InputError
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parse
from proxywatch.tail.bookmark import Bookmark
from proxywatch.tail.chunk import CHUNK_BYTES, Chunk, ReplacedError, read_chunk
from proxywatch.tail.content import Content, UnusableFileError, open_content
from proxywatch.tail.lines import LEAST_READ


def read_finished(path: Path, options: LogOptions, chunk_bytes: int = CHUNK_BYTES) -> Iterator[Chunk]:
    try:
        with naming_errors(path), closing(open_content(path)) as content:
            yield from _chunks(content, options, chunk_bytes)
    except ReplacedError:
        raise InputError(f"{path} was truncated while it was being read") from None


@contextmanager
def naming_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def require_complete(content: Content) -> None:
    """For a file that has been read to its end."""
    if not content.complete:
        raise UnusableFileError(f"{content.path} is a gzip file that has been cut short")


def _chunks(content: Content, options: LogOptions, chunk_bytes: int) -> Iterator[Chunk]:
    bookmark, final = Bookmark(path=content.path), content.end_of_data()
    while isinstance(chunk := read_chunk(content, bookmark, options, chunk_bytes, final, finished=True), Chunk):
        yield chunk
        bookmark = chunk.after
    require_complete(content)
    if rest := content.read(bookmark.offset, LEAST_READ).rstrip(b"\0"):
        # Half a line: the parser says what is wrong with it.
        yield Chunk(parse(rest + b"\n", bookmark.context, options), bookmark, bookmark, b"", rest, False)
