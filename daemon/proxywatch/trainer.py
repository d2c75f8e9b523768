"""`train` without the command line: reads what a config names, trains, and writes the model unless it is worse."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.config.schema import Config
from proxywatch.detect.clients import IgnoredClients
from proxywatch.detect.listfile import expand
from proxywatch.detect.lists import Lists
from proxywatch.detect.model import Model
from proxywatch.detect.training.examples import Verdicts, gather_examples
from proxywatch.detect.training.labelled import sample_lists
from proxywatch.detect.training.options import Options
from proxywatch.detect.training.site import Outcome, train_site
from proxywatch.detect.training.traffic import summarise_traffic
from proxywatch.errors import InputError
from proxywatch.logs.tally import Tally
from proxywatch.store.decisions import approvals, read_decisions
from proxywatch.tail.find import find_files
from proxywatch.tail.finished import read_finished

_CHUNK_BYTES = 4 << 20


class Training(NamedTuple):
    outcome: Outcome
    current: Model  # the one that served before
    written: bool
    requests: int
    warnings: list[str]


def train(
    config: Config,
    logs: Sequence[Path] = (),
    options: Options = Options(),  # noqa: B008 (frozen)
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

    lists = Lists.load(config.blocklists, config.allowlists)
    listed = sample_lists(expand(config.blocklists), options.seed)
    verdicts = _verdicts(config.state_dir)
    batches = _read(config, logs, warnings, options.progress("logs"))
    traffic = summarise_traffic(batches, options.seed)
    try:
        examples = gather_examples(traffic, listed, lists, verdicts)
        outcome = train_site(examples, starter, current, options, datetime.now(UTC))
    except InputError as error:
        raise InputError("\n".join([str(error), *warnings])) from None

    written = force or current.trained_at is None or not outcome.clearly_worse
    if written:
        outcome.model.save(path)
    return Training(outcome, current, written, traffic.requests, lists.problems + warnings)


def _verdicts(state_dir: Path) -> Verdicts:
    decisions = read_decisions(state_dir)
    return Verdicts(approvals(decisions), [each.target for each in decisions if each.verdict != "approved"])


def _read(
    config: Config, named: Sequence[Path], warnings: list[str], advance: Callable[[float], None]
) -> Iterator[pl.DataFrame]:
    """A log that was named must be readable. One of the sources' may be rotated away meanwhile."""
    ignored = IgnoredClients(config.ignore_clients)
    found = [] if named else [find_files(source.path) for source in config.sources]
    warnings += [problem for each in found for problem in each.problems]
    logs = list(dict.fromkeys(named or (log for each in found for log in each.paths)))
    for log in logs:
        tally, done = Tally(), 0.0
        try:
            for chunk in read_finished(log, config.options_for(log), _CHUNK_BYTES):
                tally.add(chunk.parsed)
                if tally.left:
                    break
                yield ignored.drop(chunk.parsed.requests)
                # Offsets in a gzipped log run past its size.
                reached = min(chunk.after.offset / max(log.stat().st_size, 1), 1.0)
                advance((reached - done) / len(logs))
                done = reached
        except (InputError, OSError) as error:
            if named:
                raise InputError(str(error)) from None
            warnings.append(str(error))
        if tally.left or tally.nothing_parses:
            warnings.append(f"{log} was left out: {tally.left or 'no line parses'}")
        advance((1 - done) / len(logs))
