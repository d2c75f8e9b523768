"""`train` without the command line: reads what a config names, trains, and writes the model unless it is worse."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.globs import find_files
from proxywatch.config.schema import Config
from proxywatch.lists.groups import without_clients
from proxywatch.lists.lists import Lists
from proxywatch.lists.loading import blocklists_in_force
from proxywatch.logs.parse import parser_for
from proxywatch.logs.parsed import FileStats
from proxywatch.models.model import Model
from proxywatch.models.training.examples import Verdicts, gather_examples
from proxywatch.models.training.labelled import sample_lists
from proxywatch.models.training.local import TrainingResult, train_local
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.traffic import summarise_traffic
from proxywatch.names.clients import ClientSet
from proxywatch.names.help import HelpSites
from proxywatch.service.habits import Habits
from proxywatch.store.decisions import approvals, read_decisions
from proxywatch.tail.finished import read_finished


class Training(NamedTuple):
    result: TrainingResult
    current: Model  # the one that served before
    written: bool
    requests: int
    warnings: list[str]


def train(
    config: Config,
    logs: Sequence[Path] = (),
    options: TrainingOptions = TrainingOptions(),  # noqa: B008 (frozen)
    force: bool = False,
    out: Path | None = None,
) -> Training:
    """Learns from `logs`, or else from all the sources. With `force`, writes even a model that is clearly worse."""
    path, warnings = out or config.model_path, list[str]()
    starter = Model.starter()
    try:
        current = Model.for_path(path)
    except InputError:
        # Training again is the remedy for a damaged model.
        current = starter
        warnings.append(f"The file at {path} was no usable model, so the new one is compared with the starter.")

    lists = Lists.for_config(config)
    listed = sample_lists(blocklists_in_force(config), options.seed)
    verdicts = _verdicts(config.state_dir)
    batches = _read(config, logs, warnings, options.progress("logs"))
    habits = Habits(lists, HelpSites(config.help_sites))
    traffic = summarise_traffic(habits.watching(batches), options.seed)
    try:
        examples = gather_examples(traffic, listed, lists, verdicts)
        result = train_local(examples, starter, current, options, datetime.now(UTC))
    except InputError as error:
        raise InputError("\n".join([str(error), *warnings])) from None

    result = replace(result, model=replace(result.model, machines=habits.detectors(options.seed) or current.machines))
    written = force or current.trained_at is None or not result.clearly_worse
    if written:
        result.model.save(path)
    return Training(result, current, written, traffic.requests, lists.problems + warnings)


def _verdicts(state_dir: Path) -> Verdicts:
    decisions = read_decisions(state_dir)
    return Verdicts(approvals(decisions), [each.target for each in decisions if each.verdict != "approved"])


def _read(
    config: Config, named: Sequence[Path], warnings: list[str], advance: Callable[[float], None]
) -> Iterator[pl.DataFrame]:
    """A log that was named must be readable. One of the sources' may be rotated away meanwhile."""
    ignored = ClientSet(config.ignore_clients)
    found = [] if named else [find_files(source.path) for source in config.sources]
    warnings += [problem for each in found for problem in each.problems]
    logs = list(dict.fromkeys(named or (log for each in found for log in each.paths)))
    for log in logs:
        stats, done = FileStats(), 0.0
        try:
            for chunk in read_finished(log, parser_for(config.source_of(log))):
                stats.add(chunk.parsed)
                if stats.skipped:
                    break
                yield without_clients(ignored, chunk.parsed.requests)
                # Offsets in a gzipped log run past its size.
                reached = min(chunk.after.offset / max(log.stat().st_size, 1), 1.0)
                advance((reached - done) / len(logs))
                done = reached
        except (InputError, OSError) as error:
            if named:
                raise InputError(str(error)) from None
            warnings.append(str(error))
        if stats.skipped or stats.nothing_parses:
            warnings.append(f"{log} was left out: {stats.skipped or 'no line parses'}")
        advance((1 - done) / len(logs))
