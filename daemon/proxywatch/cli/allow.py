"""`proxywatch allow`."""

from typing import Annotated

import typer

from proxywatch.cli.deciding import WhyOption, open_desk, publish, read_targets, until
from proxywatch.cli.durations import read_duration
from proxywatch.cli.options import ConfigOption, required_config


def allow(
    sites: Annotated[list[str], typer.Argument(metavar="SITE...", help="Each covers its subdomains.")],
    config: ConfigOption = None,
    span: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="Such as 30d. Default: always.")] = None,
    why: WhyOption = None,
) -> None:
    """Silence a false alert: treat a site as allowlisted. `proposals undo` takes it back."""
    settings = required_config(config)
    duration = None if span is None else read_duration("--for", span)
    decisions = open_desk(settings, why).allow(read_targets(sites), duration)
    for decision in decisions:
        print(f"Allowed {decision.target}{until(decision)}.")
    publish(settings, decisions)
