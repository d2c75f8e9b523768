"""Expires personal data while the log is silent. Otherwise the log's own lines drive expiry."""

import time
from collections.abc import Callable

from proxywatch.base.errors import ProxywatchError
from proxywatch.engine.engine import Engine
from proxywatch.service.log import log

# The first check waits too, so that any backlog has shown itself.
_CHECK_EVERY = 2.0
_REBUILD_RETRY = 3600.0


class Expiry:
    def __init__(self, engine: Engine, clock: Callable[[], float] = time.monotonic) -> None:
        self._engine = engine
        self._clock = clock
        self._next_check = self._next_rebuild = clock() + _CHECK_EVERY

    def attend(self) -> None:
        if (now := self._clock()) < self._next_check:
            return
        self._engine.expire()
        self._next_check = now + _CHECK_EVERY
        if now >= self._next_rebuild:
            try:
                self._engine.rebuild_after_expiry()
            except ProxywatchError as error:  # it takes far more room than alerting does, which must go on
                self._next_rebuild = now + _REBUILD_RETRY
                log.error("cannot rebuild the state, so copies of expired rows may remain in it", error=str(error))
