"""How far a log has been read, and how to know that log again under any name, inode or compression."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from hashlib import blake2b
from typing import Any

from proxywatch.tail.content import CompressedContent, FileContent
from proxywatch.tail.lines import LEAST_READ, Cut, cut_lines

MARK_BYTES = 2048
OPENING_BYTES = 4096
# Close together at first, to tell a short file that merely begins alike from a partial copy.
_RUNGS = [*(int(128 * 1.25**step) for step in range(22)), *(16_384 << power for power in range(26))]
_CHEAP_TO_INFLATE = 1 << 20
_HEADER = re.compile(rb"\s*$|(\xef\xbb\xbf)?#|.*#(Software|Version|Date|Fields):")

Mark = tuple[int, str]  # an offset, and the digest of the bytes just before it


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


class Match(Enum):
    CONTINUES = auto()  # the file holds all that was read, and perhaps more
    SHORTER = auto()  # the file agrees as far as it goes
    SAME = auto()  # the file is what was read, compressed
    DIFFERS = auto()


@dataclass(frozen=True)
class Bookmark:
    id: str = ""
    opening: str = ""  # the digest of the header and the first line after it
    path: str = ""  # where the log was last read: a hint, never its identity
    offset: int = 0
    size: int = 0  # the most that the log was known to hold
    marks: tuple[Mark, ...] = ()  # at each rung, and at the offset itself
    context: str = ""  # what the parser must remember, such as the #Fields in force
    mid_line: bool = False
    history_end: int = 0
    packed: str = ""  # the digest of the end of a compressed file that has been read to its last line

    def advanced(self, lead: bytes, raw: bytes, length: int, context: str, mid_line: bool = False) -> "Bookmark":
        """Moves past `length` bytes of `raw`. `lead` is the bytes just before `raw`."""
        offset = self.offset + length

        def mark(end: int) -> Mark:
            used = end - self.offset
            return end, digest((lead + raw[max(0, used - MARK_BYTES) : used])[-MARK_BYTES:])

        kept = [old for old in self.marks if old[0] in _RUNGS]
        added = [mark(rung) for rung in _RUNGS if self.offset < rung < offset]
        marks = (*kept, *added, mark(offset))
        return replace(self, offset=offset, marks=marks, context=context, mid_line=mid_line)

    def follows(self, lead: bytes) -> bool:
        """Whether these are the bytes that were read last."""
        return not self.marks or digest(lead) == self.marks[-1][1]

    def match(self, content: FileContent) -> Match:
        for end, expected in self.marks:
            if end > _CHEAP_TO_INFLATE and self._is_compressed_as(content):
                return Match.SAME
            found = bytes_before(content, end)
            if len(found) < min(end, MARK_BYTES):
                return Match.SHORTER
            if digest(found) != expected:
                return Match.DIFFERS
        return Match.CONTINUES

    def _is_compressed_as(self, content: FileContent) -> bool:
        """Spares unpacking every rotated log at every start."""
        if not isinstance(content, CompressedContent):
            return False
        return content.declared_size() == self.offset % (1 << 32) or digest(content.packed_end()) == self.packed


def bytes_before(content: FileContent, end: int) -> bytes:
    return content.read(max(0, end - MARK_BYTES), min(end, MARK_BYTES))


def is_prefix(shorter: FileContent, whole: FileContent) -> bool:
    """Whether a file that ends early has, at its end, what the whole log has at that place."""
    end = min(shorter.size(), shorter.end_of_data())
    return bytes_before(shorter, end) == bytes_before(whole, end)


def read_opening(content: FileContent, final: int, finished: bool) -> str | Cut:
    """Returns the digest of a log's opening, or the cut that it got stuck at if there is no such line yet."""
    offset, opening = 0, bytearray()
    while len(opening) < LEAST_READ:
        raw = content.read(offset, LEAST_READ)
        cut = cut_lines(raw + b"\n" if finished and raw else raw, OPENING_BYTES, False, final - offset)
        if not cut.length:
            return cut
        for line in bytes(cut.lines).split(b"\n")[:-1]:
            opening += line + b"\n"
            if not _HEADER.match(line):
                return digest(bytes(opening[:OPENING_BYTES]).rstrip())
        offset += cut.length
    return digest(bytes(opening[:OPENING_BYTES]).rstrip())


class Bookmarks:
    """Those of all logs, shared by the sources. Whoever has borrowed one is the only reader of that log."""

    def __init__(self, stored: Iterable[dict[str, Any]]) -> None:
        """Takes the fields of each bookmark, as they come back from JSON."""
        restored = (replace(Bookmark(**fields), marks=tuple(map(tuple, fields["marks"]))) for fields in stored)
        self._lock = threading.Lock()
        self._by_id = {bookmark.id: bookmark for bookmark in restored}
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        self._borrowed: set[str] = set()
        self.restored = list(self._by_id.values())
        for bookmark in self.restored:
            self._by_opening[bookmark.opening].append(bookmark.id)

    def opening_with(self, opening: str) -> list[Bookmark]:
        with self._lock:
            return [self._by_id[log] for log in self._by_opening[opening]]

    def add(self, bookmark: Bookmark) -> None:
        """Adds a new log. Two sources that find it at once give it the same id, and the first one counts."""
        with self._lock:
            if bookmark.id not in self._by_id:
                self._by_id[bookmark.id] = bookmark
                self._by_opening[bookmark.opening].append(bookmark.id)

    def borrow(self, log: str) -> Bookmark | None:
        with self._lock:
            if log in self._borrowed:
                return None
            self._borrowed.add(log)
            return self._by_id[log]

    def put_back(self, bookmark: Bookmark) -> None:
        with self._lock:
            self._by_id[bookmark.id] = bookmark
            self._borrowed.discard(bookmark.id)
