"""Gathers batches from all sources, ahead of the engine.

Each source is read in a thread, so a mount that hangs holds up only itself.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial

from proxywatch.base.threads import Worker, in_background
from proxywatch.base.times import TimeBudget
from proxywatch.tail.batch import Batch, ChunkStats, Merger, in_order, joined
from proxywatch.tail.bookmarks import Bookmarks
from proxywatch.tail.chunk import CHUNK_BYTES
from proxywatch.tail.poll import LogSet, PollResult

_LEAST_CHUNK_BYTES = 64 << 10
_CALLED_HUNG_AFTER = 30.0


class Feed:
    """`patience` is how long the others wait for a slow source, or None to wait for as long as it takes.

    `title_of` takes the name of a set of logs and the path of one, and gives what alerts call its source.
    """

    def __init__(
        self,
        sources: Sequence[LogSet],
        bookmarks: Bookmarks,
        patience: float | None = None,
        chunk_bytes: int = CHUNK_BYTES,
        title_of: Callable[[str, str], str] = lambda name, _: name,
    ) -> None:
        self.sources = sources
        self._bookmarks = bookmarks
        self._patience = patience
        self._chunk_bytes = chunk_bytes
        self._title_of = title_of
        self._merger = Merger()
        self._workers = {source: Worker() for source in sources}
        self._polls: dict[LogSet, tuple[float, Future[PollResult]]] = {}
        self._problems: dict[str, list[str]] = {source.name: [] for source in sources}
        self._source_of: dict[str, str] = {}
        self._overlapping = 1

    def next_batch(self) -> Batch:
        polls = self._poll()
        unmoved = [bookmark for poll in polls.values() for bookmark in poll.bookmarks]
        for source, poll in polls.items():
            self._problems[source] = poll.problems
            for chunk in poll.chunks:
                self._merger.add(chunk)
                self._source_of[chunk.after.id] = source
                if chunk.offset == 0:
                    unmoved.append(chunk.before)  # it says how much is history, and its turn may be far off

        self._merger.expect_more({log for poll in polls.values() for log in poll.grown})
        whole, heads = self._merger.take()
        for chunk in whole:
            self._bookmarks.put_back(chunk.after)
        chunks = [*whole, *heads]
        self._overlapping = 1 + len(heads)
        return Batch(
            in_order(chunks, lambda chunk: self._title_of(self._source_of[chunk.after.id], chunk.after.path)),
            chunks_read=[ChunkStats.of(chunk, self._source_of[chunk.after.id]) for chunk in chunks],
            bookmarks=[*unmoved, *(chunk.after for chunk in chunks)],
            history={source: poll.history for source, poll in polls.items() if poll.history is not None},
            losses=[loss for poll in polls.values() for loss in poll.losses],
            more=any(chunk.more for chunk in chunks) or any(poll.again for poll in polls.values()),
        )

    def _poll(self) -> dict[str, PollResult]:
        wanted = min(self._chunk_bytes, max(_LEAST_CHUNK_BYTES, self._chunk_bytes // self._overlapping))
        started = []
        for source in self.sources:
            if source not in self._polls:
                started.append(self._workers[source].submit(partial(source.poll, wanted)))
                self._polls[source] = time.monotonic(), started[-1]
        wait(started, self._patience)
        done = [source for source, (_, poll) in self._polls.items() if poll.done()]
        return {source.name: self._polls.pop(source)[1].result() for source in done}

    def lag(self) -> int:
        return self._merger.waiting_bytes() + sum(source.lag() for source in self.sources)

    def problems(self) -> dict[str, list[str]]:
        """Returns what keeps each source from being read."""
        problems = dict(self._problems)
        for source, (since, poll) in list(self._polls.items()):
            if not poll.done() and time.monotonic() - since > _CALLED_HUNG_AFTER:
                problems[source.name] = [f"reading {source.name} hangs; is its mount alive?"]
        return problems

    def close(self) -> None:
        """Closes each source's files, without waiting for one that is being read."""
        for source, worker in self._workers.items():
            closed = worker.submit(source.close)
            worker.finish()
            if source not in self._polls:
                closed.result()


POLL = 1 / 6
# A batch costs much the same however small, so a busy log is taken at intervals, and a quiet one at once.
_BATCH_INTERVAL = 0.6
_UNPACED_BATCHES = 20
# The engine takes a large batch much faster than its parts, and memory sets the limit.
_MOST_LINES_AHEAD = 120_000
_MOST_BATCHES_AHEAD = 64
_LONGEST_WAIT = 0.25


class ReadAhead:
    """Reads and parses the next batch while the engine works on this one."""

    def __init__(self, feed: Feed, follow: bool) -> None:
        self._feed = feed
        self._follow = follow
        self._batches: list[Batch] = []
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._reading = in_background(self._read)
        self._reading.add_done_callback(lambda _: self._notify())

    @property
    def finished(self) -> bool:
        return self._reading.done() and not self._batches and not self._reading.exception()

    def next(self, timeout: float) -> Batch | None:
        with self._changed:
            self._changed.wait_for(lambda: self._batches or self._reading.done(), timeout)
            if not self._batches:
                if self._reading.done():
                    self._reading.result()  # raises what stopped it
                return None
            self._changed.wait_for(
                lambda: self._is_full() or not self._batches[-1].more or self._reading.done(), _LONGEST_WAIT
            )
            batches, self._batches = self._batches, []
            self._changed.notify_all()
        return joined(batches)

    def lag(self) -> int:
        return self._feed.lag() + sum(stats.bytes for batch in list(self._batches) for stats in batch.chunks_read)

    def _is_full(self) -> bool:
        lines = sum(len(batch.requests) for batch in self._batches)
        return lines >= _MOST_LINES_AHEAD or len(self._batches) >= _MOST_BATCHES_AHEAD

    def _notify(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _read(self) -> None:
        batches = TimeBudget(1, saved_up=_UNPACED_BATCHES * _BATCH_INTERVAL)
        while not self._stopping.is_set():
            batch = self._feed.next_batch()
            if not batch.is_empty:
                self._hand_over(batch)
            if batch.more:
                continue
            if not self._follow:
                return
            now = time.monotonic()
            if batch.chunks_read:
                batches.spend(now, _BATCH_INTERVAL)
            self._stopping.wait(max(POLL, batches.due - now))

    def _hand_over(self, batch: Batch) -> None:
        with self._changed:
            self._batches.append(batch)
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._is_full() or self._stopping.is_set())

    def stop(self, timeout: float) -> None:
        """Drops what was read ahead. None of it was committed, so it will be read again."""
        self._stopping.set()
        self._notify()
        for source in self._feed.sources:
            source.stopping = True
        self._reading.add_done_callback(lambda _: self._feed.close())
        wait([self._reading], timeout)
