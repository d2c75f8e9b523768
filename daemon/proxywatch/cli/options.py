"""What every command shares: the `--config` option and loading it."""

from pathlib import Path
from typing import Annotated

import typer

from proxywatch.config.load import SYSTEM_CONFIG, find_config, load_config
from proxywatch.config.schema import Config
from proxywatch.errors import InputError

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help=f"Default: $PROXYWATCH_CONFIG, then {SYSTEM_CONFIG}."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def config_path(given: Path | None) -> Path:
    if path := find_config(given):
        return path
    raise InputError(f"no config: pass --config FILE, set PROXYWATCH_CONFIG or write {SYSTEM_CONFIG}")


def required_config(given: Path | None) -> Config:
    return load_config(config_path(given))


def optional_config(given: Path | None) -> Config | None:
    path = find_config(given)
    return load_config(path) if path else None
