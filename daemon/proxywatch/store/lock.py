"""Only one process reads logs into a state. The kernel drops the lock however that process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.files import create_private, make_folder


@contextmanager
def sole_writer(state_dir: Path) -> Iterator[None]:
    try:
        make_folder(state_dir)
        descriptor = create_private(state_dir / "lock")
    except OSError as error:
        raise ProxywatchError(f"cannot use the state in {state_dir}: {error.strerror}") from None
    try:
        # `status` holds the lock for an instant to see whether it is free.
        if not _take(descriptor, fcntl.LOCK_EX, attempts=10):
            holder = os.pread(descriptor, 10, 0).decode(errors="replace").strip() or "unknown"
            raise ProxywatchError(
                f"the state in {state_dir} is in use: another proxywatch (process {holder}) is already reading logs "
                "into it. Stop that one, or give this one another state_dir."
            )
        with suppress(OSError):  # a full disk is reported by whatever needs it
            os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)
        yield
    finally:
        os.close(descriptor)


def has_writer(state_dir: Path) -> bool:
    try:
        with (state_dir / "lock").open() as lock:
            return not _take(lock.fileno(), fcntl.LOCK_SH, attempts=1)
    except OSError:
        return False


def _take(descriptor: int, kind: int, attempts: int) -> bool:
    for attempt in range(attempts):
        time.sleep(0.02 if attempt else 0)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return True
    return False
