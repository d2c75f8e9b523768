"""Keeps the configured exports in step with the rules in force."""

from proxywatch.engine.rules import Rules
from proxywatch.review.allowlist import Allowlist
from proxywatch.review.blocks import blocks_for
from proxywatch.review.exports import refresh_exports
from proxywatch.service.journal import log


def keep_exports_current(rules: Rules) -> list[str]:
    """Returns what went wrong: an export that can't be written must not stop the alerts."""
    if not rules.config.exports:
        return []
    errors = refresh_exports(rules.config, blocks_for(rules.decisions, Allowlist(rules.lists)))
    for error in errors:
        log.error("an export is out of date until the next reload", error=error)
    return errors
