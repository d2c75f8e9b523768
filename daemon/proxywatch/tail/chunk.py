"""The next whole lines of one log, parsed, with its bookmarks before and after them."""

from dataclasses import dataclass, replace

import numpy as np

from proxywatch.logs.parsed import Parsed, Parser
from proxywatch.tail.bookmarks import MARK_BYTES, Bookmark, bytes_before
from proxywatch.tail.content import FileContent
from proxywatch.tail.lines import LEAST_READ, Cut, cut_lines
from proxywatch.tail.siblings import parse_with_siblings

CHUNK_BYTES = 4 << 20  # a larger chunk is hardly faster, and parsing one takes several times its size in memory


class ReplacedError(Exception):
    """The file no longer holds the bytes that its bookmark ends with."""


@dataclass(frozen=True)
class Chunk:
    parsed: Parsed
    before: Bookmark
    after: Bookmark
    lead: bytes  # the bytes just before `raw`
    raw: bytes  # these lines as the file holds them, and perhaps more
    more: bool  # the log goes on after this chunk
    hole_bytes: int = 0

    @property
    def offset(self) -> int:
        return self.before.offset

    @property
    def length(self) -> int:
        return self.after.offset - self.before.offset

    @property
    def is_history(self) -> bool:
        return self.after.offset <= self.before.history_end

    def start_of_line(self, line: int) -> int:
        """Returns where a line starts within `raw`."""
        used = np.frombuffer(self.raw, np.uint8)[: self.length]
        return int(np.flatnonzero(used == ord("\n"))[line - 1]) + 1 if line else 0

    def split(self, line_count: int) -> tuple["Chunk", "Chunk"]:
        head, rest = self.parsed.split(line_count)
        length = self.start_of_line(line_count)
        between = self.before.advanced(self.lead, self.raw, length, head.context)
        lead = (self.lead + self.raw[max(0, length - MARK_BYTES) : length])[-MARK_BYTES:]
        return (
            replace(self, parsed=head, after=between, more=True),
            replace(self, parsed=rest, before=between, lead=lead, raw=self.raw[length:], hole_bytes=0),
        )


def read_chunk(
    content: FileContent, bookmark: Bookmark, parse: Parser, wanted: int, final: int, finished: bool
) -> Chunk | Cut:
    """Returns the next chunk, or the empty cut if there is no whole line to read.

    Holes before the offset `final` are skipped. In a `finished` file a last line counts without its line break,
    provided that it parses.
    """
    history_left = bookmark.history_end - bookmark.offset
    wanted = min(wanted, history_left) if history_left > 0 else wanted
    size = max(wanted + 1, LEAST_READ)
    raw = content.read(bookmark.offset, size)
    # Checked after the read, so that a truncation in between can't pass off new bytes as the old log's.
    lead = bytes_before(content, bookmark.offset)
    if not bookmark.follows(lead):
        raise ReplacedError

    cut = cut_lines(raw, wanted, bookmark.mid_line, final - bookmark.offset)
    if not cut.length and finished and content.complete and raw and not cut.at_hole:
        last = parse_with_siblings(parse, raw + b"\n", bookmark.context, content.path)
        if last.rejected.is_empty():
            return Chunk(last, bookmark, bookmark.advanced(lead, raw, len(raw), last.context, True), lead, raw, False)
    if not cut.length:
        return cut

    parsed = parse_with_siblings(parse, cut.lines, bookmark.context, content.path)
    goes_on = len(raw) == size or (finished and len(raw) > cut.length)
    more = raw.find(b"\n", cut.length) >= 0 or (goes_on and not raw.endswith(b"\0"))
    before = replace(bookmark, size=max(bookmark.size, content.size() if more else bookmark.offset + cut.length))
    after = before.advanced(lead, raw, cut.length, parsed.context, cut.mid_line)
    return Chunk(parsed, before, after, lead, raw, more, cut.hole_bytes)
