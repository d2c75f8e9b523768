"""`proxywatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.files import write_atomically
from proxywatch.base.words import printable
from proxywatch.cli.options import ConfigOption, read_duration, required_config
from proxywatch.cli.terminal import is_stdout
from proxywatch.review.report import write_report


def report(
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Replace this file.", readable=False)],
    config: ConfigOption = None,
    since: Annotated[str, typer.Option(metavar="DURATION", help="How far back from the end of the log.")] = "7d",
    anonymous: Annotated[bool, typer.Option("--anonymous", help="Leave out who: no client address or user.")] = False,
) -> None:
    page = write_report(required_config(config), read_duration("--since", since), anonymous)
    if is_stdout(out):
        print(page, end="")
        return
    write_atomically(out, page.encode(), "report")
    print(printable(f"Wrote {out}." + ("" if anonymous else " It names people; --anonymous leaves them out.")))
