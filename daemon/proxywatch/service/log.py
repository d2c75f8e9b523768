"""The daemon's own log, on stderr. It never holds a line of a proxy log, a client or a destination."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import structlog

from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import LIMITS, Results
from proxywatch.logs.rejections import EXPLANATIONS
from proxywatch.tail.batch import Batch
from proxywatch.tail.poll import LOSSES

_REPEAT_AFTER = 60.0

log = structlog.get_logger()


class _Stderr:
    """Logging must not stop the daemon, even when stderr is on the disk that has filled up."""

    def _write(self, message: str) -> None:
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)

    info = warning = error = _write


def start_logging() -> None:
    """JSON for a journal or a pipe, and columns for a person."""
    for_person = structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, pad_level=False)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            for_person if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        logger_factory=_Stderr,
    )


def silence_logging() -> None:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())


def log_criteria(criteria: Criteria) -> None:
    for sentence in criteria.model.untrained:
        log.warning("not yet trained", what=sentence)
    for problem in criteria.lists.problems:
        log.warning("list problem", problem=problem)


class InputLog:
    """Logs what goes wrong with the input, each kind of thing at a limited rate."""

    def __init__(self) -> None:
        self._last_logged: dict[tuple[str, str], float] = {}
        self._unlogged: Counter[tuple[str, str]] = Counter()
        self._problems: set[str] = set()

    def batch(self, batch: Batch, results: Results) -> None:
        for stats in batch.chunks_read:
            if stats.skipped and self._due("skipped", stats.source, 1):
                log.info("file left alone", file=stats.path, why=stats.skipped)
            for reason, (count, offset) in stats.rejected.items():
                if total := self._due(reason, stats.source, count):
                    why = EXPLANATIONS[reason]
                    log.warning("lines rejected", count=total, reason=reason, why=why, file=stats.path, byte=offset)
        for loss in batch.losses:
            if total := self._due(loss.reason, "" if loss.reason == "nul_run" else loss.path, 1):
                why = LOSSES[loss.reason]
                log.warning(
                    "data lost", count=total, reason=loss.reason, why=why, file=loss.path, bytes=loss.bytes or None
                )
        for limit, count in results.over_limits.items():
            if count and (total := self._due(limit, "", count)):
                log.warning("limit reached", count=total, limit=limit, why=LIMITS[limit])

    def problems(self, problems: Iterable[str]) -> None:
        """Logs each problem when it begins and when it ends."""
        current = set(problems)
        for problem in sorted(current - self._problems):
            log.warning("cannot read a source; still trying", problem=problem)
        for problem in sorted(self._problems - current):
            log.info("source problem is over", was=problem)
        self._problems = current

    def _due(self, kind: str, where: str, count: int) -> int:
        """Returns how many to report now, those held back earlier included."""
        now, key = time.monotonic(), (kind, where)
        self._last_logged = {old: at for old, at in self._last_logged.items() if now - at < _REPEAT_AFTER}
        self._unlogged[key] += count
        if key in self._last_logged:
            return 0
        self._last_logged[key] = now
        return self._unlogged.pop(key)
