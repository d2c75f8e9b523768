"""Only one process reads logs into a state. The kernel drops the lock however that process ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proxywatch.errors import ProxywatchError
from proxywatch.files import create_private, make_folder


@contextmanager
def sole_writer(state_dir: Path) -> Iterator[None]:
    try:
        make_folder(state_dir)
        descriptor = create_private(state_dir / "lock")
    except OSError as error:
        raise ProxywatchError(f"cannot use the state in {state_dir}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.pread(descriptor, 10, 0).decode(errors="replace").strip() or "unknown"
            raise ProxywatchError(
                f"the state in {state_dir} is in use: another proxywatch (process {holder}) is already reading logs "
                "into it. Stop that one, or give this one another state_dir."
            ) from None
        with suppress(OSError):  # a full disk is reported by whatever needs it
            os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)
        yield
    finally:
        os.close(descriptor)
