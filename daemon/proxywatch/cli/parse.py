"""`proxywatch parse`."""

import sys
from pathlib import Path
from typing import Annotated

import polars as pl
import typer
from pydantic import ValidationError

from proxywatch.base.errors import InputError
from proxywatch.cli.options import ConfigOption, optional_config
from proxywatch.config.load import plain_message
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.logs.parsed import FileStats
from proxywatch.logs.request import PRINTED
from proxywatch.tail.finished import read_finished

_RFC_3339 = "%Y-%m-%dT%H:%M:%S%.fZ"


def parse(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Plain or compressed.", readable=False)],
    config: ConfigOption = None,
    log_format: Annotated[
        str | None, typer.Option("--format", help="auto, w3c, isa-native, squid, common or combined.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="For formats that write local time, as Europe/Berlin.")] = None,
    fields: Annotated[str | None, typer.Option(help="The field names of a W3C log without a header.")] = None,
    logformat: Annotated[str | None, typer.Option(help="A custom Squid logformat.")] = None,
) -> None:
    settings = optional_config(config)
    flags = {"format": log_format, "timezone": timezone, "fields": fields, "logformat": logformat}
    failures = []
    for log in logs:
        options = _with_flags(settings.source_of(log) if settings else LogOptions(), flags)
        try:
            _print_requests(log, options)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(failures))


def _with_flags(options: LogOptions, flags: dict[str, str | None]) -> LogOptions:
    given = {name: value for name, value in flags.items() if value is not None}
    # A layout given here takes the place of the source's, whichever way that one was stated.
    replaced = {"format", "fields", "logformat"} if given.keys() - {"timezone"} else set()
    try:
        return LogOptions.model_validate(options.model_dump(include=set(LogOptions.model_fields) - replaced) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        message = plain_message(problem)
        raise InputError(f"--{problem['loc'][0]}: {message}" if problem["loc"] else message) from None


def _print_requests(log: Path, options: LogOptions) -> None:
    stats = FileStats()
    for chunk in read_finished(log, parser_for(options)):
        stats.add(chunk.parsed)
        if stats.skipped:
            print(f"{log}: left alone: {stats.skipped}", file=sys.stderr)
            return
        printed = chunk.parsed.requests.select(PRINTED.names()).with_columns(pl.col("time").dt.to_string(_RFC_3339))
        sys.stdout.buffer.write(printed.write_ndjson().encode())
    sys.stdout.buffer.flush()
    if stats.nothing_parses:
        raise InputError(stats.complaint(log))
    for rejection in stats.rejections():
        print(f"{log}: {rejection}", file=sys.stderr)
    if not stats.requests:
        print(f"{log}: holds no requests", file=sys.stderr)
