"""Signals only set flags: logging from a handler can deadlock, and a transaction should end in its own time."""

import signal
import sys
from types import FrameType


class Signals:
    def __init__(self) -> None:
        self.stop = False
        self._hangup = False
        self._deferred = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._handle)

    def defer(self) -> None:
        """Until now a stop was immediate, as start-up can take seconds and has nothing to lose."""
        self._deferred = True

    def take_hangup(self) -> bool:
        if not self._hangup:
            return False
        self._hangup = False
        return True

    def _handle(self, number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGHUP:
            self._hangup = True
        elif self._deferred:
            self.stop = True
        else:
            sys.exit(0)
