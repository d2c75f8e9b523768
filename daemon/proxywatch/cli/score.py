"""`proxywatch score`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

from proxywatch.base.errors import InputError
from proxywatch.base.words import as_score
from proxywatch.cli.options import ConfigOption, JsonOption, optional_config
from proxywatch.lists.syntax import read_destinations
from proxywatch.models.model import Model

_BATCH = 20_000
# A list has a tab between the two, which is hard to type in a shell.
_NAME_AND_ADDRESS = r"^\s*([^\s#]+) +([0-9a-fA-F.:]+)\s*$"
_NO_DESTINATION = "not a host name or an address"


def score(
    destinations: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DESTINATION]...", help="A name, address or URL, or a name and its address in quotes."),
    ] = None,
    config: ConfigOption = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="One destination a line; - for stdin.", readable=False)
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="Default: the config's, or else the starter.", readable=False),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    if not destinations and not file:
        raise InputError("nothing to score: name a destination, or pass --file FILE")
    settings = None if model and not config else optional_config(config)
    loaded = Model.load(model) if model else Model.for_path(settings.model_path) if settings else Model.starter()
    given = [text.encode(errors="replace").decode() for text in destinations or []]
    texts = pl.Series(given + (_lines(file) if file else []), dtype=pl.String)

    for start in range(0, len(texts), _BATCH):
        parsed = read_destinations(texts.slice(start, _BATCH).str.replace(_NAME_AND_ADDRESS, "$1\t$2"))
        unreadable = parsed.select(pl.coalesce("host", "ip").is_null()).to_series()
        if not start and unreadable.head(len(given)).any():
            raise InputError(f"{given[unreadable.arg_true()[0]]!r} is {_NO_DESTINATION}")
        scored = parsed.hstack(loaded.score_destinations(parsed).rename({"bpn": "score"}))
        reasons = pl.Series("reason", loaded.name_reasons(parsed)).set(unreadable, _NO_DESTINATION)
        show = json.dumps if as_json else _for_people
        sys.stdout.writelines(f"{show(row)}\n" for row in scored.with_columns(reasons).iter_rows(named=True))


def _lines(file: Path) -> list[str]:
    """Blank lines and comments name no destination, and get no line of output."""
    try:
        content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    if b"\0" in content:
        raise InputError(f"{file} is UTF-16 or binary data; save it as UTF-8 text")
    lines = content.decode("utf-8-sig", "replace").split("\n")
    return [line for line in lines if line.strip()[:1] not in ("", "#")]


def _for_people(row: dict[str, Any]) -> str:
    shown = "-" if row["score"] is None else as_score(row["score"])
    return f"{shown:>7}  {' '.join(filter(None, (row['host'], row['ip']))) or '?':<32}  {row['reason']}"
