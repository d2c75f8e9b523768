"""Appends committed alerts to the alert log, each exactly once, erases lines from it, and rotates it."""

import errno
import glob
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from proxywatch.base.errors import InputError
from proxywatch.base.files import create_private, make_folder
from proxywatch.store.alerts import Cursor
from proxywatch.store.database import CannotWriteError
from proxywatch.store.state import State

CONSUMER = "alert log"


def deliver(state: State, alert_log: Path) -> None:
    """The log is opened afresh each time, so it can be rotated with no signal."""
    cursor = Cursor(state, CONSUMER)
    with state.explained():
        pending = cursor.ahead()
    if pending:
        append_once(alert_log, "".join(f"{line}\n" for _, line in pending).encode())
        with state.transaction(), state.shredding():
            state.sql.execute("DELETE FROM alerts WHERE expired AND number > ?", (cursor.number,))
            cursor.move_to(pending[-1][0])


def check_writable(path: Path) -> None:
    """A log that can't be written should stop the start, and not the first alert. A full disk may pass, though."""
    try:
        make_folder(path.parent)
        os.close(create_private(path, os.O_RDWR | os.O_APPEND))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"cannot write the alert log {path}: {error.strerror}") from None


def append_once(path: Path, lines: bytes) -> None:
    """Appends what is missing of `lines`. An attempt cut short by a kill or a full disk left some start of them."""
    try:
        is_new = not path.exists()
        make_folder(path.parent)
        with os.fdopen(create_private(path, os.O_RDWR | os.O_APPEND), "ab", buffering=0) as log:
            size = os.fstat(log.fileno()).st_size
            if size < len(lines):
                lines = _not_in_last_copy(path, lines)
            rest = memoryview(_missing(lines, _end_of(log.fileno(), len(lines))) if lines else b"")
            while rest:
                rest = rest[log.write(rest) :]
            if path.is_file():
                os.fsync(log.fileno())
        if is_new:
            _sync_folder(path.parent)
    except OSError as error:
        raise CannotWriteError(f"cannot write the alert log {path}: {error.strerror}") from None


def _not_in_last_copy(path: Path, lines: bytes) -> bytes:
    """The log may have been rotated since that attempt. A half line in the copy is written again whole."""
    with suppress(OSError, ValueError):
        with max(rotated_copies(path), key=lambda copy: copy.stat().st_mtime).open("rb") as copy:
            written = len(lines) - len(_missing(lines, _end_of(copy.fileno(), len(lines))))
        return lines[lines.rfind(b"\n", 0, max(written, 0)) + 1 :]
    return lines


def _end_of(file: int, length: int) -> bytes:
    """Gives that many last bytes and the one before them, which at the start of the file is a line break."""
    size = os.fstat(file).st_size
    end = os.pread(file, length + 1, max(0, size - length - 1)) if size else b""
    return end if size > length else b"\n" + end


def _missing(lines: bytes, end: bytes) -> bytes:
    first_line = lines[: lines.find(b"\n") + 1]
    for start in (end.rfind(b"\n" + first_line), end.rfind(b"\n")):
        if start >= 0 and lines.startswith(written := end[start + 1 :]):
            return lines[len(written) :]
    return b"\n" + lines  # someone else's half line must not spoil ours


def erase_lines(path: Path, unwanted: Callable[[bytes], bool]) -> int:
    """Overwrites lines with spaces, which join a neighbour, so the file stays JSON Lines. Returns how many.

    Every other alert keeps its place, as whatever ships the log would send all of a new or shorter file again.
    """
    if not path.is_file():
        return 0
    erased, offset, any_kept = 0, 0, False
    try:
        with path.open("r+b") as log:
            for line in log:
                if unwanted(line):
                    # The line break before it goes too, or its own where no line before it is kept.
                    blank = b" " * len(line) + b"\n" * any_kept
                    os.pwrite(log.fileno(), blank, offset - any_kept)
                    erased += 1
                else:
                    any_kept = True
                offset += len(line)
            if not any_kept:
                log.truncate(0)
            os.fsync(log.fileno())
    except OSError as error:
        raise CannotWriteError(f"cannot write the alert log {path}: {error.strerror}") from None
    return erased


def rotated_copies(path: Path) -> list[Path]:
    """Such as alerts.jsonl.1, alerts.jsonl-20260908.gz and alerts.1.jsonl."""
    pattern = f"{glob.escape(path.stem)}*{glob.escape(path.suffix)}*"
    return sorted(other for other in path.parent.glob(pattern) if other != path and other.is_file())


def rotate(path: Path, now: float, retention: float) -> None:
    """Sets aside a log that was last written on another day, and deletes those set aside that are past `retention`."""

    def day(moment: float) -> str:
        return time.strftime("%Y%m%d", time.gmtime(moment))

    try:
        if path.is_file() and (status := path.stat()).st_size and day(status.st_mtime) != day(now):
            # The second tells apart two logs of one day, which a clock that was set back can make.
            path.rename(f"{path}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(status.st_mtime))}")
        for old in path.parent.glob(f"{glob.escape(path.name)}-{'[0-9]' * 8}-{'[0-9]' * 6}"):
            if now - old.stat().st_mtime > retention:
                old.unlink()
    except OSError as error:
        raise CannotWriteError(f"cannot rotate the alert log {path}: {error.strerror}") from None


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
