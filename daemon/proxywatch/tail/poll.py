"""What one poll of a source's files turned up."""

from dataclasses import dataclass, field
from typing import Protocol

from proxywatch.tail.bookmarks import Bookmark
from proxywatch.tail.chunk import Chunk
from proxywatch.tail.history import StoredHistory

LOSSES = {
    "deleted": "the file went away before its last lines were read",
    "truncated": "the file was truncated or replaced and no copy of it was found, so any last lines are gone",
    "unfinished_line": "the file ends in half a line, which is read only if it is finished",
    "nul_run": "a lasting run of NUL bytes was skipped, with any half line before it",
    "damaged_gzip": "the compressed file is cut short",
}


@dataclass(frozen=True)
class Loss:
    reason: str
    path: str
    bytes: int = 0  # 0 where there is no telling


@dataclass
class PollResult:
    chunks: list[Chunk] = field(default_factory=list)
    grown: set[str] = field(default_factory=set)  # logs that may go on past the chunk that is waiting to be taken
    bookmarks: list[Bookmark] = field(default_factory=list)  # changed without a line being read
    losses: list[Loss] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    history: StoredHistory | None = None  # set when it has changed
    again: bool = False  # poll again without waiting


class LogSet(Protocol):
    """A set of files to take lines from: those that a source matches, or those given to `replay`."""

    name: str
    stopping: bool

    def poll(self, wanted: int) -> PollResult:
        """Reads about `wanted` bytes of each log that has unread lines and no chunk waiting to be taken."""

    def lag(self) -> int: ...

    def close(self) -> None: ...
