"""Answers "why does it see nothing?" for one source, from a sample of its newest files."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.globs import find_files, fixed_folder
from proxywatch.base.words import counted, some_of
from proxywatch.config.schema import Source
from proxywatch.lists.groups import without_clients
from proxywatch.logs.advice import advise, count_signs
from proxywatch.logs.dialects.dialect import Dialect
from proxywatch.logs.parse import dialect_in_force, lines_of, parser_for
from proxywatch.logs.parsed import FileStats
from proxywatch.names.clients import ClientSet
from proxywatch.tail.chunk import CHUNK_BYTES
from proxywatch.tail.finished import read_finished
from proxywatch.visits.people import shared_addresses

MAX_FILES = 12
SAMPLE_BYTES = 8 << 20
_MAX_NAMED = 3


@dataclass
class _Sample:
    path: Path
    stats: FileStats = field(default_factory=FileStats)
    requests: list[pl.DataFrame] = field(default_factory=list)
    dialect: Dialect | None = None
    signs: Counter[str | int] = field(default_factory=Counter)
    is_partial: bool = False


def survey(source: Source, ignored: ClientSet) -> Iterator[str]:
    """Gives the lines of the report, then raises InputError if the source can't work."""
    yield f"source {source.path}"
    found = find_files(source.path)
    if not found.stats:
        if found.forbidden or not os.path.isdir(fixed_folder(source.path)):  # noqa: PTH112 (Path.is_dir can raise)
            raise InputError("\n".join(found.problems))
        yield from (f"  warning: {problem}" for problem in found.problems)
        return

    paths = sorted(found.paths, key=lambda path: (found.stats[str(path)].st_mtime, path), reverse=True)
    written = datetime.fromtimestamp(found.stats[str(paths[0])].st_mtime, UTC)
    sampled = f"; sampling the newest {MAX_FILES}" if len(paths) > MAX_FILES else ""
    yield f"  matches {counted(len(paths), 'file')}, last written {written:%Y-%m-%d %H:%M} UTC{sampled}"

    failures = found.problems + [_forbidden(path) for path in paths[MAX_FILES:] if not os.access(path, os.R_OK)]
    samples = []
    for path in paths[:MAX_FILES]:
        try:
            samples.append(_sample(path, source))
            yield from _describe(samples[-1])
        except InputError as error:
            failures.append(str(error) if os.access(path, os.R_OK) else _forbidden(path))
    yield from _summarise(samples, source, ignored)

    if failures:
        more = [f"and {len(failures) - _MAX_NAMED} more files"] if len(failures) > _MAX_NAMED else []
        raise InputError("\n".join(failures[:_MAX_NAMED] + more))
    file_stats = [sample.stats for sample in samples]
    if all(stats.skipped for stats in file_stats):
        raise InputError(f"{source.path} matches only firewall logs; the web proxy's have WEB in their names")
    if (
        not any(stats.parsed for stats in file_stats)
        and (worst := max(file_stats, key=lambda stats: stats.lines)).lines
    ):
        raise InputError(f"no line of {source.path} parses: {worst.rejections()[0]}")


def _forbidden(path: Path) -> str:
    return f"cannot read {path}: Permission denied for user id {os.geteuid()}; join the file's group"


def _sample(path: Path, source: Source) -> _Sample:
    sample = _Sample(path)
    for chunk in read_finished(path, parser_for(source), CHUNK_BYTES):
        sample.stats.add(chunk.parsed)
        sample.requests.append(chunk.parsed.requests)
        sample.dialect = dialect_in_force(chunk.parsed, source)
        if sample.dialect and sample.dialect.logformat:
            sample.signs += count_signs(lines_of(chunk.raw[: chunk.length], source), sample.dialect)
        sample.is_partial = chunk.more
        if sample.stats.skipped or chunk.offset + chunk.length > SAMPLE_BYTES - CHUNK_BYTES // 2:
            break
    return sample


def _describe(sample: _Sample) -> Iterator[str]:
    stats = sample.stats
    if stats.skipped:
        yield f"  {sample.path}: left alone: {stats.skipped}"
    elif not stats.lines:
        yield f"  {sample.path}: no lines yet"
    else:
        part = f", in a sample of the first {SAMPLE_BYTES >> 20} MB" if sample.is_partial else ""
        yield f"  {sample.path}: {stats.format or 'unknown format'}, {_share(stats.parsed, stats.lines)}{part}"
        yield from (f"    {rejection}" for rejection in stats.rejections())


def _share(parsed: int, lines: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{parsed} of {lines} lines parse ({parsed * 1000 // lines / 10:g}%)"


def _summarise(samples: list[_Sample], source: Source, ignored: ClientSet) -> Iterator[str]:
    lines, parsed = sum(sample.stats.lines for sample in samples), sum(sample.stats.parsed for sample in samples)
    if not parsed:
        return
    requests = pl.concat(frame for sample in samples for frame in sample.requests)
    outcomes = requests["outcome"].value_counts().sort("outcome").iter_rows()
    counts = "".join(f", {count} {outcome}" for outcome, count in outcomes)
    yield f"  in all: {_share(parsed, lines)}; {counted(requests.height, 'request')}{counts}"
    if parsed * 2 < lines:
        yield "  warning: most lines are rejected"
    if routine := parsed - requests.height:
        yield f"  {routine} lines are no client's request (TLS handshakes, inbound traffic, errors without a host)"
    if left_out := requests.height - without_clients(ignored, requests).height:
        yield f"  ignore_clients leaves out {left_out} of the {requests.height} requests"
    if shared := shared_addresses(requests):
        yield (
            f"  note: many people seem to share {some_of(shared, _MAX_NAMED)}, as behind NAT or another proxy. Alerts "
            "can't name them, and proposals are fewer. Log user names, or each client's own address"
        )
    if dialect := next((sample.dialect for sample in samples if sample.stats.parsed), None):
        # Files from before the format was mended have nothing more to say.
        signs = sum((sample.signs for sample in samples if sample.dialect is dialect), Counter[str | int]())
        for advice in advise(requests, signs, dialect, source):
            note, *quoted = advice.split("\n")
            yield from (f"  note: {note}", *(f"    {line}" for line in quoted))
