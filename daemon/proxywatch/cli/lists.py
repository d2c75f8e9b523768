"""`proxywatch lists`."""

from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.words import printable
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.lists.last_good import LastGood

lists = typer.Typer(no_args_is_help=True)


@lists.command()
def accept(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")],
    config: ConfigOption = None,
) -> None:
    """Take blocklists as they now are, and give up their last good versions."""
    for path, entries in LastGood(required_config(config).state_dir).give_up(paths).items():
        print(printable(f"{path} now counts as it is. Its last good version had {entries:,} entries."))
