"""Reads and parses the next batch while the engine works on this one."""

import queue
import threading
import time
from concurrent.futures import wait
from contextlib import suppress

from proxywatch.background import in_background
from proxywatch.tail.batch import Batch, joined
from proxywatch.tail.feed import Feed

POLL = 1 / 6
# A batch costs much the same however small, so a busy log is taken at intervals, and a quiet one at once.
_BATCH_INTERVAL = 0.6
_UNPACED_BATCHES = 20
_BATCHES_AHEAD = 3
_LONGEST_WAIT = 0.06


class ReadAhead:
    def __init__(self, feed: Feed, follow: bool) -> None:
        self._feed = feed
        self._follow = follow
        self._batches: queue.Queue[Batch] = queue.Queue(maxsize=_BATCHES_AHEAD)
        self._stopping = threading.Event()
        self._reading = in_background(self._read)

    @property
    def finished(self) -> bool:
        return self._reading.done() and self._batches.empty() and not self._reading.exception()

    def next(self, timeout: float) -> Batch | None:
        try:
            batches = [self._batches.get(timeout=timeout)]
        except queue.Empty:
            if self._reading.done() and self._batches.empty():
                self._reading.result()  # raises what stopped it
            return None
        # The engine takes a large batch much faster than its parts, so in a backlog it waits for a few of them.
        with suppress(queue.Empty):
            while len(batches) <= _BATCHES_AHEAD:
                is_worth_waiting = batches[-1].more and not self._reading.done()
                batches.append(self._batches.get(timeout=_LONGEST_WAIT * is_worth_waiting))
        return joined(batches)

    def lag(self) -> int:
        return self._feed.lag() + sum(
            stretch.bytes for batch in list(self._batches.queue) for stretch in batch.stretches
        )

    def _read(self) -> None:
        paid_until = 0.0
        while not self._stopping.is_set():
            batch = self._feed.next_batch()
            if not batch.is_empty:
                self._hand_over(batch)
            if batch.more:
                continue
            if not self._follow:
                return
            now = time.monotonic()
            if batch.stretches:
                paid_until = max(paid_until, now) + _BATCH_INTERVAL
            self._stopping.wait(max(POLL, paid_until - now - _UNPACED_BATCHES * _BATCH_INTERVAL))

    def _hand_over(self, batch: Batch) -> None:
        while not self._stopping.is_set():
            with suppress(queue.Full):
                return self._batches.put(batch, timeout=POLL)
        return None

    def stop(self, timeout: float) -> None:
        """Drops what was read ahead. None of it was committed, so it will be read again."""
        self._stopping.set()
        for source in self._feed.sources:
            source.stopping = True
        self._reading.add_done_callback(lambda _: self._feed.close())
        wait([self._reading], timeout)
