"""The options that commands share."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.errors import InputError
from proxywatch.base.times import milliseconds
from proxywatch.config.load import SYSTEM_CONFIG, find_config, load_config
from proxywatch.config.schema import Config
from proxywatch.config.values import parse_duration

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help=f"Default: $PROXYWATCH_CONFIG, then {SYSTEM_CONFIG}."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
SinceOption = Annotated[str, typer.Option("--since", metavar="DURATION", help="How far back from the end of the log.")]
WhoArgument = Annotated[str, typer.Argument(metavar="WHO", help="A user, with or without a domain, or an address.")]


def config_path(given: Path | None) -> Path:
    if path := find_config(given):
        return path
    raise InputError(f"no config: pass --config FILE, set PROXYWATCH_CONFIG or write {SYSTEM_CONFIG}")


def required_config(given: Path | None) -> Config:
    return load_config(config_path(given))


def optional_config(given: Path | None) -> Config | None:
    path = find_config(given)
    return load_config(path) if path else None


_LONGEST = timedelta(days=36_500)


def read_duration(option: str, text: str) -> timedelta:
    try:
        span = parse_duration(text)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{option}: {error}, found {text!r}") from None
    if not timedelta(0) < span <= _LONGEST:
        raise InputError(f"{option}: expected more than 0s and at most {_LONGEST.days}d, found {text!r}")
    return span


def read_span(since: str) -> int:
    return milliseconds(read_duration("--since", since))
