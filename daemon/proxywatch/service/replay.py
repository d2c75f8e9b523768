"""Runs the engine over finished files."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from proxywatch.config.schema import Config
from proxywatch.engine.engine import Engine
from proxywatch.engine.rules import Rules
from proxywatch.errors import InputError
from proxywatch.review.pending import pending_proposals
from proxywatch.service.exporting import keep_exports_current
from proxywatch.service.journal import Journal, log_rules
from proxywatch.service.readahead import ReadAhead
from proxywatch.store.alert_log import check_writable
from proxywatch.store.bookmarks import read_bookmarks
from proxywatch.store.lock import sole_writer
from proxywatch.store.state import State
from proxywatch.tail.backlog import Backlog
from proxywatch.tail.feed import Feed
from proxywatch.tail.shelf import Shelf


@dataclass
class Replayed:
    lines: int = 0
    rejected: int = 0
    alerts: int = 0
    proposals: int = 0


def replay(config: Config, logs: list[Path], on_progress: Callable[[int], None] = lambda _: None) -> Replayed:
    """`on_progress` is told how many bytes are left."""
    with sole_writer(config.state_dir), closing(State(config.state_dir, write=True)) as state:
        shelf = Shelf(read_bookmarks(state))
        backlog = Backlog({log: config.options_for(log) for log in logs}, shelf)
        ahead = ReadAhead(Feed([backlog], shelf), follow=False)
        try:
            engine = Engine(state, Rules.load(config))
            log_rules(engine.rules)
            check_writable(config.alert_log)
            keep_exports_current(engine.rules)
            engine.deliver()
            result = _drain(engine, ahead, on_progress)
        finally:
            ahead.stop(timeout=5)
    if failures := [tally.complaint(log) for log, tally in backlog.tallies.items() if tally.nothing_parses]:
        raise InputError("\n".join(failures))
    return result


def _drain(engine: Engine, ahead: ReadAhead, on_progress: Callable[[int], None]) -> Replayed:
    result, journal = Replayed(), Journal()
    try:
        while not ahead.finished:
            if not (batch := ahead.next(timeout=0.01)):
                continue
            outcome = engine.process(batch)
            engine.deliver()
            journal.batch(batch, outcome)
            result.alerts += len(outcome.alerts)
            result.lines += sum(stretch.lines for stretch in batch.stretches)
            result.rejected += sum(stretch.lines_rejected for stretch in batch.stretches)
            on_progress(ahead.lag())
            del batch  # or it stays in memory beside the next
    except InputError:
        engine.propose()  # for the files that could be read
        raise
    engine.propose()
    result.proposals = len(pending_proposals(engine.state, engine.rules.config))
    return result
