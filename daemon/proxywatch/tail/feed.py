"""Gathers batches from all sources. Each source is read in a thread, so a mount that hangs holds up only itself."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial

from proxywatch.background import Worker
from proxywatch.tail.batch import Batch, Stretch
from proxywatch.tail.chunk import CHUNK_BYTES
from proxywatch.tail.look import Files, Look
from proxywatch.tail.merge import Merger, in_order
from proxywatch.tail.shelf import Shelf

_LEAST_CHUNK_BYTES = 64 << 10
_CALLED_HUNG_AFTER = 30.0


class Feed:
    """`patience` is how long the others wait for a slow source, or None to wait for as long as it takes."""

    def __init__(
        self, sources: Sequence[Files], shelf: Shelf, patience: float | None = None, chunk_bytes: int = CHUNK_BYTES
    ) -> None:
        self.sources = sources
        self._shelf = shelf
        self._patience = patience
        self._chunk_bytes = chunk_bytes
        self._merger = Merger()
        self._workers = {source: Worker() for source in sources}
        self._looks: dict[Files, tuple[float, Future[Look]]] = {}
        self._problems: dict[str, list[str]] = {source.name: [] for source in sources}
        self._source_of: dict[str, str] = {}
        self._overlapping = 1

    def next_batch(self) -> Batch:
        looks = self._look()
        unmoved = [bookmark for look in looks.values() for bookmark in look.bookmarks]
        for source, look in looks.items():
            self._problems[source] = look.problems
            for chunk in look.chunks:
                self._merger.add(chunk)
                self._source_of[chunk.after.id] = source
                if chunk.offset == 0:
                    unmoved.append(chunk.before)  # it says how much is history, and its turn may be far off

        whole, heads = self._merger.take()
        for chunk in whole:
            self._shelf.put_back(chunk.after)
        chunks = [*whole, *heads]
        self._overlapping = 1 + len(heads)
        return Batch(
            in_order(chunks),
            stretches=[Stretch.of(chunk, self._source_of[chunk.after.id]) for chunk in chunks],
            bookmarks=[*unmoved, *(chunk.after for chunk in chunks)],
            history={source: look.history for source, look in looks.items() if look.history is not None},
            losses=[loss for look in looks.values() for loss in look.losses],
            more=any(chunk.more for chunk in chunks) or any(look.again for look in looks.values()),
        )

    def _look(self) -> dict[str, Look]:
        wanted = min(self._chunk_bytes, max(_LEAST_CHUNK_BYTES, self._chunk_bytes // self._overlapping))
        started = []
        for source in self.sources:
            if source not in self._looks:
                started.append(self._workers[source].submit(partial(source.look, wanted)))
                self._looks[source] = time.monotonic(), started[-1]
        wait(started, self._patience)
        done = [source for source, (_, look) in self._looks.items() if look.done()]
        return {source.name: self._looks.pop(source)[1].result() for source in done}

    def lag(self) -> int:
        return self._merger.waiting_bytes() + sum(source.lag() for source in self.sources)

    def problems(self) -> dict[str, list[str]]:
        """Returns what keeps each source from being read."""
        problems = dict(self._problems)
        for source, (since, look) in list(self._looks.items()):
            if not look.done() and time.monotonic() - since > _CALLED_HUNG_AFTER:
                problems[source.name] = [f"reading {source.name} hangs; is its mount alive?"]
        return problems

    def close(self) -> None:
        """Closes each source's files, without waiting for one that is being read."""
        for source, worker in self._workers.items():
            closed = worker.submit(source.close)
            worker.finish()
            if source not in self._looks:
                closed.result()
