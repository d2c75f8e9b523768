"""`proxywatch export`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.errors import InputError
from proxywatch.base.words import counted, printable, some_of
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.cli.terminal import is_stdout, warn
from proxywatch.review.export_formats import FORMATS, write_out
from proxywatch.review.exports import check_not_orphaned, current_blocks, export_to
from proxywatch.store.decisions import read_history


def export(
    format: Annotated[
        str, typer.Option("--format", metavar="|".join(FORMATS), help="plain is one bare target a line.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replace this file. Default: stdout.", readable=False)
    ] = None,
    config: ConfigOption = None,
) -> None:
    if format not in FORMATS:
        raise InputError(f"--format: expected one of {', '.join(FORMATS)}, found {format!r}")
    settings = required_config(config)
    blocks, history = current_blocks(settings), read_history(settings.state_dir)
    if history.problem:
        warn(history.problem)
    if out and not is_stdout(out):
        check_not_orphaned(out, format, history.decisions)
        exported = export_to(out, blocks, format)
        print(printable(f"{out} holds {counted(exported.entries, 'target')}."))
    else:
        exported = write_out(blocks, format, serial=int(time.time()))
        print(exported.text, end="")
    for note in blocks.notes.values():
        warn(note)
    if exported.left_out:
        warn(f"left out, as the {format} format can't say it: {some_of(exported.left_out, 5)}")
