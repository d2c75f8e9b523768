"""Puts the lines of several logs into the order of their times, keeping each log's own order."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.columns import rows_at, stacked
from proxywatch.logs.request import REQUEST
from proxywatch.tail.chunk import Chunk
from proxywatch.times import FOREVER

_NO_REQUESTS = pl.DataFrame(schema={**REQUEST, "history": pl.Boolean})


def _turns(chunk: Chunk) -> NDArray[np.int64]:
    """Returns times that never go back, and that one line stamped years ahead doesn't carry off."""
    times: NDArray[np.int64] = chunk.parsed.requests["time"].to_physical().to_numpy()
    return np.maximum.accumulate(np.minimum(times, np.append(times[1:], times[-1:])))


class Merger:
    def __init__(self) -> None:
        self._waiting: list[tuple[Chunk, NDArray[np.int64]]] = []

    def add(self, chunk: Chunk) -> None:
        self._waiting.append((chunk, _turns(chunk)))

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


def in_order(chunks: list[Chunk]) -> pl.DataFrame:
    """Returns the chunks' requests as one frame, with a `history` column."""
    chunks = sorted((chunk for chunk in chunks if len(chunk.parsed.requests)), key=lambda chunk: chunk.after.path)
    if not chunks:
        return _NO_REQUESTS
    requests = stacked([chunk.parsed.requests.with_columns_seq(history=chunk.is_history) for chunk in chunks])
    if len(chunks) == 1:
        return requests
    return rows_at(requests, np.argsort(np.concatenate([_turns(chunk) for chunk in chunks]), kind="stable"))
