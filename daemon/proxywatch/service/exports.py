"""Keeps the configured exports in step with the criteria in force."""

import time

from proxywatch.config.schema import Export
from proxywatch.engine.criteria import Criteria
from proxywatch.review.exports import Allowlist, blocks_for, refresh_exports
from proxywatch.service.log import log

_RETRY_AFTER = 1.0


class Exports:
    """An export that can't be written must not stop the alerts."""

    def __init__(self) -> None:
        self._failures: list[tuple[Export, str]] = []
        self._tried_at = 0.0

    @property
    def errors(self) -> list[str]:
        return [error for _, error in self._failures]

    def refresh(self, criteria: Criteria) -> None:
        self._write(criteria, criteria.config.exports)

    def retry(self, criteria: Criteria) -> None:
        """Only those that failed: a command may have given the others a decision that is yet to be loaded here."""
        if self._failures and time.monotonic() - self._tried_at >= _RETRY_AFTER:
            self._write(criteria, [export for export, _ in self._failures])

    def _write(self, criteria: Criteria, exports: list[Export]) -> None:
        before, self._failures = self.errors, []
        if exports:
            blocks = blocks_for(criteria.decisions, Allowlist(criteria.lists))
            self._failures = refresh_exports(exports, blocks, criteria.history.decisions)
        self._tried_at = time.monotonic()
        for error in self.errors:
            if error not in before:
                log.error("an export is out of date", error=error)
        if before and not self._failures:
            log.info("the exports are current again")
