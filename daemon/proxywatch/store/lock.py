"""Only one process writes a state, and only one serves it. The kernel drops a lock however its process ends.

`forget` must write while the daemon runs. It shuts the gate, which asks the daemon to lend its lock between batches.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.files import create_private, make_folder

_WRITER, _GATE, _SERVER = "lock", "gate.lock", "serve.lock"
_RETRY = 0.02
# `status` holds a lock for an instant to see whether it is free.
_AN_INSTANT = 0.2


class StateLostError(ProxywatchError):
    """A lock is on a file and not on its name, so it no longer keeps a second process out."""


class HeldFiles:
    """Files that this process has open, and must find in their place for as long as it works on them."""

    def __init__(self, *paths: Path) -> None:
        self._found = {path: path.stat() for path in paths}

    def check(self) -> None:
        for path, found in self._found.items():
            try:
                if os.path.samestat(found, path.stat()):
                    continue
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:  # a failing disk is reported by whatever needs it
                continue
            raise StateLostError(
                f"the state in {path.parent} was deleted, moved or replaced while in use ({path.name} is gone), so "
                "proxywatch has stopped. Put the state back, or the next start begins a new one."
            )


class WriterLock:
    def __init__(self, state_dir: Path, lock: int, gate: int) -> None:
        self._state_dir = state_dir
        self._lock = lock
        self._gate = gate
        self.path = state_dir / _WRITER

    def take(self, while_waiting: Callable[[], object]) -> None:
        while not _take(self._gate, fcntl.LOCK_SH, _AN_INSTANT):
            while_waiting()
        if not _take(self._lock, fcntl.LOCK_EX, _AN_INSTANT):
            raise ProxywatchError(
                f"the state in {self._state_dir} is in use: another proxywatch (process {_holder(self._lock)}) is "
                "already reading logs into it. Stop that one, or give this one another state_dir."
            )
        _sign(self._lock)
        fcntl.flock(self._gate, fcntl.LOCK_UN)

    def lend_if_asked(self, while_waiting: Callable[[], object]) -> bool:
        """Returns, with the lock, whether another process had it meanwhile."""
        if not _is_held(self._state_dir / _GATE):
            return False
        fcntl.flock(self._lock, fcntl.LOCK_UN)
        self.take(while_waiting)
        return True


@contextmanager
def sole_writer(state_dir: Path) -> Iterator[WriterLock]:
    with _opened(state_dir, _WRITER) as descriptor, _opened(state_dir, _GATE) as gate:
        lock = WriterLock(state_dir, descriptor, gate)
        lock.take(lambda: None)
        yield lock


@contextmanager
def borrowed_writer(state_dir: Path, patience: float) -> Iterator[None]:
    # The gate opens last, so that the daemon finds its lock free.
    with _opened(state_dir, _GATE) as gate, _opened(state_dir, _WRITER) as lock:
        if not (_take(gate, fcntl.LOCK_EX, patience) and _take(lock, fcntl.LOCK_EX, patience)):
            raise ProxywatchError(
                f"the state in {state_dir} is in use by process {_holder(lock)}, which did not pause. Let a replay "
                "finish, or restart the daemon, and try again. Nothing was changed."
            )
        yield


@contextmanager
def sole_server(state_dir: Path) -> Iterator[HeldFiles]:
    """Two would send each notification twice."""
    with _opened(state_dir, _SERVER) as lock:
        if not _take(lock, fcntl.LOCK_EX, _AN_INSTANT):
            raise ProxywatchError(f"another `proxywatch serve` (process {_holder(lock)}) already serves {state_dir}")
        _sign(lock)
        yield HeldFiles(state_dir / _SERVER)


def has_writer(state_dir: Path) -> bool:
    return _is_held(state_dir / _WRITER)


def has_server(state_dir: Path) -> bool:
    return _is_held(state_dir / _SERVER)


@contextmanager
def _opened(state_dir: Path, name: str) -> Iterator[int]:
    try:
        make_folder(state_dir)
        descriptor = create_private(state_dir / name)
    except OSError as error:
        raise ProxywatchError(f"cannot use the state in {state_dir}: {error.strerror}") from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _is_held(path: Path) -> bool:
    try:
        with path.open() as lock:
            return not _take(lock.fileno(), fcntl.LOCK_SH, patience=0)
    except OSError:
        return False


def _take(descriptor: int, kind: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(_RETRY)


def _sign(descriptor: int) -> None:
    with suppress(OSError):  # a full disk is reported by whatever needs it
        os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)


def _holder(descriptor: int) -> str:
    return os.pread(descriptor, 10, 0).decode(errors="replace").strip() or "unknown"
