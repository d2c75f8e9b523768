"""Keeps the configured exports in step with the criteria in force."""

from proxywatch.engine.criteria import Criteria
from proxywatch.review.exports import Allowlist, blocks_for, refresh_exports
from proxywatch.service.log import log


def keep_exports_current(criteria: Criteria) -> list[str]:
    """Returns what went wrong: an export that can't be written must not stop the alerts."""
    if not criteria.config.exports:
        return []
    errors = refresh_exports(criteria.config, blocks_for(criteria.decisions, Allowlist(criteria.lists)))
    for error in errors:
        log.error("an export is out of date until the next reload", error=error)
    return errors
