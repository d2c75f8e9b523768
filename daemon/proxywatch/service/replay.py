"""Runs the engine over finished files."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from proxywatch.base.errors import InputError
from proxywatch.config.schema import Config
from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import Engine
from proxywatch.logs.parse import parser_for
from proxywatch.review.proposals import pending_proposals
from proxywatch.service.exports import Exports
from proxywatch.service.log import InputLog, log, log_criteria
from proxywatch.store.alert_log import check_writable
from proxywatch.store.held import count_waiting
from proxywatch.store.lock import HeldFiles, sole_writer
from proxywatch.store.state import State, read_bookmarks
from proxywatch.tail.bookmarks import Bookmarks
from proxywatch.tail.feed import Feed, ReadAhead
from proxywatch.tail.finished import Backlog


@dataclass
class Replayed:
    lines: int = 0
    rejected: int = 0
    alerts: int = 0
    proposals: int = 0
    waiting: int = 0  # visits to listed sites that only later lines can judge


def _drain(
    config: Config, state: State, held: HeldFiles, ahead: ReadAhead, on_progress: Callable[[int], None]
) -> Replayed:
    engine, result, input_log = Engine(state, Criteria.load(config)), Replayed(), InputLog()
    log_criteria(engine.criteria)
    check_writable(config.alert_log)
    for problem in engine.criteria.problems:
        log.error("the last good version stays in force", error=problem)
    Exports().refresh(engine.criteria)
    engine.deliver()
    try:
        while not ahead.finished:
            if batch := ahead.next(timeout=0.01):
                findings = engine.process(batch)
                held.check()
                engine.deliver()
                input_log.batch(batch, findings)
                result.alerts += len(findings.alerts)
                result.lines += sum(stats.lines for stats in batch.chunks_read)
                result.rejected += sum(stats.lines_rejected for stats in batch.chunks_read)
                on_progress(ahead.lag())
                del batch  # or it stays in memory beside the next
    except InputError:
        engine.propose()  # for the files that could be read
        raise
    engine.propose()
    result.proposals = len(pending_proposals(state, config))
    result.waiting = count_waiting(state)
    return result


def replay(config: Config, logs: list[Path], on_progress: Callable[[int], None] = lambda _: None) -> Replayed:
    """`on_progress` is told how many bytes are left."""
    with sole_writer(config.state_dir) as lock, closing(State(config.state_dir, write=True)) as state:
        held = HeldFiles(lock.path, state.path)
        bookmarks = Bookmarks(read_bookmarks(state))
        backlog = Backlog({log: parser_for(config.source_of(log)) for log in logs}, bookmarks)
        feed = Feed([backlog], bookmarks, title_of=lambda _, path: config.source_of(Path(path)).name)
        ahead = ReadAhead(feed, follow=False)
        try:
            result = _drain(config, state, held, ahead, on_progress)
        finally:
            ahead.stop(timeout=5)
    if failures := [stats.complaint(log) for log, stats in backlog.file_stats.items() if stats.nothing_parses]:
        raise InputError("\n".join(failures))
    return result
