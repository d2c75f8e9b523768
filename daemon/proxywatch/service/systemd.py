"""Speaks with whatever supervises the daemon: sd_notify messages out, and signals in."""

import os
import signal
import socket
from contextlib import suppress
from types import FrameType
from typing import NoReturn


def notify(*assignments: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    # A line break in a file's name would begin an assignment of its own.
    message = "\n".join(assignment.replace("\n", " ") for assignment in assignments).encode(errors="replace")
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(0.2)
        channel.sendto(message, "\0" + address[1:] if address[0] == "@" else address)


# Work that takes longer is abandoned. It was not committed, so the next start does it again.
_TIME_TO_STOP = 1.5


class Signals:
    def __init__(self) -> None:
        self.stop = False
        self._hangup = False
        self._deferred = False
        self._catch()

    def defer(self) -> None:
        """Until now a stop was immediate, as start-up can take seconds and has nothing to lose."""
        self._deferred = True
        self._catch()  # importing polars has taken SIGINT over

    def take_hangup(self) -> bool:
        if not self._hangup:
            return False
        self._hangup = False
        return True

    def leave(self) -> NoReturn:
        """Python's own way out would tear polars down under threads that are still reading."""
        os._exit(0)

    def _catch(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGHUP:
            self._hangup = True
        elif number == signal.SIGALRM or not self._deferred:
            self.leave()
        elif not self.stop:
            self.stop = True
            notify("STOPPING=1")
            signal.setitimer(signal.ITIMER_REAL, _TIME_TO_STOP)
