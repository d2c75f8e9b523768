"""The `proxywatch` command."""

from typing import Annotated

import typer

from proxywatch.cli.alerts import alerts
from proxywatch.cli.allow import allow
from proxywatch.cli.check import check
from proxywatch.cli.demo import demo
from proxywatch.cli.explain import explain
from proxywatch.cli.export import export
from proxywatch.cli.parse import parse
from proxywatch.cli.proposals import proposals
from proxywatch.cli.report import report
from proxywatch.cli.run import replay, run
from proxywatch.cli.score import score
from proxywatch.cli.status import status
from proxywatch.cli.train import train

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"proxywatch {version('proxywatch')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Follows web-proxy logs, alerts on unwanted destinations and proposes what the blocklist missed."""


app.command()(demo)
app.command()(run)
app.command()(replay)
app.command()(status)
app.command()(alerts)
app.command()(explain)
app.command()(allow)
app.add_typer(proposals, name="proposals")
app.command()(export)
app.command()(report)
app.command()(train)
app.command()(score)
app.command()(check)
app.command()(parse)
