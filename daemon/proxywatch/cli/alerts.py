"""`proxywatch alerts`."""

import json
import time
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from proxywatch.cli.durations import read_duration
from proxywatch.cli.options import ConfigOption, JsonOption, required_config
from proxywatch.cli.terminal import Styled, Terminal, warn
from proxywatch.review.story import name_client
from proxywatch.store.lookups import last_alert_number, latest_alerts
from proxywatch.store.state import reading
from proxywatch.times import milliseconds

_LATEST = 100
_POLL = 0.25
_STYLES = {"high": "bold red", "medium": "yellow", "info": "dim"}


def alerts(
    config: ConfigOption = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help=f"How far back from the end of the log. Default: the last {_LATEST}."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new alerts.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Also `info`: what the proxy refused anyway.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show alerts, the newest last."""
    state_dir, terminal = required_config(config).state_dir, Terminal()
    span = None if since is None else milliseconds(read_duration("--since", since))

    def show(lines: list[str]) -> None:
        if as_json:
            print(*lines, sep="\n", end="\n" if lines else "", flush=True)
        else:
            print_alerts(terminal, map(json.loads, lines))

    with reading(state_dir) as state:
        seen = last_alert_number(state) if state else 0
        earliest = state.note("log_time", 0) - span if state and span else None
        lines = latest_alerts(state, 0, earliest, every, None if span else _LATEST + 1) if state else []
    show(lines if span else lines[-_LATEST:])
    if not span and len(lines) > _LATEST:
        warn(f"those are the last {_LATEST} alerts; --since goes further back")
    if not (lines or follow or as_json):
        print("No alerts." if every else "No alerts. --all also shows what the proxy refused anyway.")
    while follow:
        time.sleep(_POLL)
        with reading(state_dir) as state:
            lines = latest_alerts(state, seen, None, every, None) if state else []
            seen = last_alert_number(state) if state else 0
        show(lines)


def print_alerts(terminal: Terminal, alerts: Iterable[dict[str, Any]]) -> None:
    for alert in alerts:
        terminal.say(
            Styled(f"{alert['time'][:19]}Z  ", "dim"),
            Styled(f"{alert['severity']:<8}", _STYLES[alert["severity"]]),
            Styled(alert["host"] or alert["ip"], "bold"),
            f"  {name_client(alert['client'], alert['user'])}",
        )
        terminal.say(Styled(alert["reason"], "dim"), indent=4)
