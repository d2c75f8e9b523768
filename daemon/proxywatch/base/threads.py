"""Work in other threads. An executor won't do: it waits for its threads at exit, even on a dead mount."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class Worker:
    """One thread that does jobs in turn."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._jobs.put((job, future))
        return future

    def finish(self) -> None:
        """Lets the thread end after the jobs that it has."""
        self._jobs.put(None)

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
            del job, future  # a result may be large, and the next job far off


def in_background(job: Callable[[], Result]) -> Future[Result]:
    worker = Worker()
    future = worker.submit(job)
    worker.finish()
    return future
