"""What the engine takes in one transaction: the lines of several logs in the order of their times."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import rows_at, stacked
from proxywatch.base.times import FOREVER, HOUR
from proxywatch.logs.request import BATCHED
from proxywatch.tail.bookmarks import Bookmark
from proxywatch.tail.chunk import Chunk
from proxywatch.tail.history import StoredHistory
from proxywatch.tail.poll import Loss


@dataclass(frozen=True)
class ChunkStats:
    """Consecutive lines of one file, without their bytes."""

    source: str
    path: str
    bytes: int
    lines: int
    rejected: dict[str, tuple[int, int]]  # by reason: how many, and the byte offset of the first
    skipped: str | None  # why the file is no web log, in its first chunk

    @classmethod
    def of(cls, chunk: Chunk, source: str) -> "ChunkStats":
        firsts = chunk.parsed.rejections()
        reasons = {reason: (count, chunk.offset + chunk.start_of_line(line)) for reason, count, line in firsts}
        skipped = chunk.parsed.skipped if chunk.offset == 0 else None
        return cls(source, chunk.after.path, chunk.length, chunk.parsed.lines, reasons, skipped)

    @property
    def lines_rejected(self) -> int:
        return sum(count for count, _ in self.rejected.values())


@dataclass
class Batch:
    requests: pl.DataFrame  # BATCHED
    chunks_read: list[ChunkStats] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)
    history: dict[str, StoredHistory] = field(default_factory=dict)  # by source, where it has changed
    losses: list[Loss] = field(default_factory=list)
    more: bool = False  # the next batch can be had without waiting

    @property
    def is_empty(self) -> bool:
        return not (self.bookmarks or self.history or self.losses)


def joined(batches: list[Batch]) -> Batch:
    return Batch(
        stacked([batch.requests for batch in batches]),
        [stats for batch in batches for stats in batch.chunks_read],
        [bookmark for batch in batches for bookmark in batch.bookmarks],
        {source: history for batch in batches for source, history in batch.history.items()},
        [loss for batch in batches for loss in batch.losses],
        batches[-1].more,
    )


_NO_REQUESTS = BATCHED.to_frame()


def _turns(chunk: Chunk) -> NDArray[np.int64]:
    """Returns times that never go back, and that a run of lines stamped far ahead doesn't carry off."""
    times: NDArray[np.int64] = chunk.parsed.requests["time"].to_physical().to_numpy()
    if len(jumps := np.flatnonzero(np.abs(np.diff(times)) > HOUR) + 1):
        # A run that the log comes back from takes the time of the line after it, unless it outnumbers its neighbours.
        rises, lengths = times[jumps] > times[jumps - 1], np.diff(jumps, prepend=0, append=len(times))
        is_peak = np.append(True, rises[:-1]) & ~rises & (lengths[:-1] < np.append(0, lengths[:-2]) + lengths[1:])
        times = np.minimum(times, np.append(np.where(is_peak, times[jumps], FOREVER), FOREVER).repeat(lengths))
    return np.maximum.accumulate(np.minimum(times, np.append(times[1:], times[-1:])))


class Merger:
    def __init__(self) -> None:
        self._waiting: list[tuple[Chunk, NDArray[np.int64]]] = []

    def add(self, chunk: Chunk) -> None:
        self._waiting.append((chunk, _turns(chunk)))

    def expect_more(self, logs: set[str]) -> None:
        """Notes that these logs go on after their waiting chunks, so that later lines of others wait for the rest."""
        for place, (chunk, turns) in enumerate(self._waiting):
            if chunk.after.id in logs:
                self._waiting[place] = replace(chunk, more=True), turns

    def waiting_bytes(self) -> int:
        return sum(chunk.length for chunk, _ in self._waiting)

    def take(self) -> tuple[list[Chunk], list[Chunk]]:
        """Takes the lines that no unread line can precede. Returns them as whole chunks and the heads of others."""
        ends = [turns[-1] if len(turns) else -FOREVER for chunk, turns in self._waiting if chunk.more]
        limit = min(ends, default=FOREVER)
        whole, heads, waiting = [], [], []
        for chunk, turns in self._waiting:
            if not len(turns) or turns[-1] <= limit:
                whole.append(chunk)
            elif turns[0] > limit:
                waiting.append((chunk, turns))
            else:
                due = int(np.searchsorted(turns, limit, side="right"))
                head, rest = chunk.split(chunk.parsed.requests["line"][due])
                heads.append(head)
                waiting.append((rest, turns[due:]))
        self._waiting = waiting
        return whole, heads


def in_order(chunks: list[Chunk], source_of: Callable[[Chunk], str]) -> pl.DataFrame:
    """Returns the chunks' requests as one frame."""
    chunks = sorted((chunk for chunk in chunks if len(chunk.parsed.requests)), key=lambda chunk: chunk.after.path)
    if not chunks:
        return _NO_REQUESTS
    requests = stacked(
        [
            chunk.parsed.requests.with_columns_seq(source=pl.lit(source_of(chunk)), history=chunk.is_history)
            for chunk in chunks
        ]
    )
    if len(chunks) == 1:
        return requests
    return rows_at(requests, np.argsort(np.concatenate([_turns(chunk) for chunk in chunks]), kind="stable"))
