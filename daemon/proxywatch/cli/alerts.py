"""`proxywatch alerts`."""

import time
from collections.abc import Iterable
from typing import Annotated

import typer

from proxywatch.alerts.alert import Alert
from proxywatch.base.times import milliseconds, rfc3339
from proxywatch.base.words import name_client
from proxywatch.cli.options import ConfigOption, JsonOption, read_duration, required_config
from proxywatch.cli.terminal import Styled, Terminal, warn
from proxywatch.store.alerts import last_alert_number, latest_alerts
from proxywatch.store.state import reading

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
    state_dir, terminal = required_config(config).state_dir, Terminal()
    span = None if since is None else milliseconds(read_duration("--since", since))

    def show(found: list[Alert]) -> None:
        if as_json:
            print(*(alert.to_line() for alert in found), sep="\n", end="\n" if found else "", flush=True)
        else:
            print_alerts(terminal, found)

    with reading(state_dir) as state:
        seen = last_alert_number(state) if state else 0
        earliest = state.note("log_time", 0) - span if state and span else None
        found = latest_alerts(state, 0, earliest, every, None if span else _LATEST + 1) if state else []
    show(found if span else found[-_LATEST:])
    if not span and len(found) > _LATEST:
        warn(f"those are the last {_LATEST} alerts; --since goes further back")
    if not (found or follow or as_json):
        print("No alerts." if every else "No alerts. --all also shows what the proxy refused anyway.")
    while follow:
        time.sleep(_POLL)
        with reading(state_dir) as state:
            found = latest_alerts(state, seen, None, every, None) if state else []
            seen = last_alert_number(state) if state else 0
        show(found)


def print_alerts(terminal: Terminal, alerts: Iterable[Alert]) -> None:
    for alert in alerts:
        terminal.say(
            Styled(f"{rfc3339(alert.time)[:19]}Z  ", "dim"),
            Styled(f"{alert.severity:<8}", _STYLES[alert.severity]),
            Styled(alert.host or alert.ip or "", "bold"),
            f"  {name_client(alert.client, alert.user)}",
        )
        terminal.say(Styled(alert.reason, "dim"), indent=4)
