"""Runs the engine until a backlog has been read to its end."""

from collections.abc import Callable
from dataclasses import dataclass

from proxywatch.config.schema import Config
from proxywatch.engine.engine import Engine
from proxywatch.engine.rules import Rules
from proxywatch.errors import InputError
from proxywatch.review.pending import pending_proposals
from proxywatch.service.exporting import keep_exports_current
from proxywatch.service.journal import Journal, log_rules, start_logging
from proxywatch.service.readahead import ReadAhead
from proxywatch.store.alert_log import check_writable
from proxywatch.store.state import State


@dataclass
class Replayed:
    lines: int = 0
    rejected: int = 0
    alerts: int = 0
    proposals: int = 0


def drain(config: Config, state: State, ahead: ReadAhead, on_progress: Callable[[int], None]) -> Replayed:
    start_logging()  # no sooner, as the logging library takes a while to load
    engine, result, journal = Engine(state, Rules.load(config)), Replayed(), Journal()
    log_rules(engine.rules)
    check_writable(config.alert_log)
    keep_exports_current(engine.rules)
    engine.deliver()
    try:
        while not ahead.finished:
            if batch := ahead.next(timeout=0.01):
                findings = engine.process(batch)
                engine.deliver()
                journal.batch(batch, findings)
                result.alerts += len(findings.alerts)
                result.lines += sum(stretch.lines for stretch in batch.stretches)
                result.rejected += sum(stretch.lines_rejected for stretch in batch.stretches)
                on_progress(ahead.lag())
                del batch  # or it stays in memory beside the next
    except InputError:
        engine.propose()  # for the files that could be read
        raise
    engine.propose()
    result.proposals = len(pending_proposals(state, config))
    return result
