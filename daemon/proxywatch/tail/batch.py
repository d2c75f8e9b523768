"""What the engine takes in one transaction."""

from dataclasses import dataclass, field

import polars as pl

from proxywatch.columns import stacked
from proxywatch.tail.bookmark import Bookmark
from proxywatch.tail.chunk import Chunk
from proxywatch.tail.look import History, Loss


@dataclass(frozen=True)
class Stretch:
    """Consecutive lines of one file, without their bytes."""

    source: str
    path: str
    bytes: int
    lines: int
    rejected: dict[str, tuple[int, int]]  # by reason: how many, and the byte offset of the first
    left: str | None  # why the file is no web log, in its first stretch

    @classmethod
    def of(cls, chunk: Chunk, source: str) -> "Stretch":
        firsts = chunk.parsed.rejections()
        reasons = {reason: (count, chunk.offset + chunk.start_of_line(line)) for reason, count, line in firsts}
        left = chunk.parsed.left if chunk.offset == 0 else None
        return cls(source, chunk.after.path, chunk.length, chunk.parsed.lines, reasons, left)

    @property
    def lines_rejected(self) -> int:
        return sum(count for count, _ in self.rejected.values())


@dataclass
class Batch:
    requests: pl.DataFrame
    stretches: list[Stretch] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)
    history: dict[str, History] = field(default_factory=dict)  # by source, where it has changed
    losses: list[Loss] = field(default_factory=list)
    more: bool = False  # the next batch can be had without waiting

    @property
    def is_empty(self) -> bool:
        return not (self.bookmarks or self.history or self.losses)


def joined(batches: list[Batch]) -> Batch:
    return Batch(
        stacked([batch.requests for batch in batches]),
        [stretch for batch in batches for stretch in batch.stretches],
        [bookmark for batch in batches for bookmark in batch.bookmarks],
        {source: history for batch in batches for source, history in batch.history.items()},
        [loss for batch in batches for loss in batch.losses],
        batches[-1].more,
    )
