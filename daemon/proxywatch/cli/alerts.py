"""`proxywatch alerts`."""

import time
from collections.abc import Iterable
from datetime import tzinfo
from itertools import islice
from typing import Annotated, Any, NamedTuple

import typer

from proxywatch.alerts.alert import Alert
from proxywatch.base.errors import InputError
from proxywatch.base.times import DAY
from proxywatch.base.words import counted, name_client, some_of
from proxywatch.cli.options import ConfigOption, JsonOption, read_span, required_config
from proxywatch.cli.terminal import Column, Styled, Terminal, to_the_second, warn
from proxywatch.config.schema import Config
from proxywatch.lists.kinds import KINDS
from proxywatch.review.alerts import AlertFilter, AlertGroup, by_category
from proxywatch.store.alerts import last_alert_number, latest_alerts, urgent_alerts
from proxywatch.store.state import reading

_LATEST = 100
_LISTED_UP_TO = 20
_SITES_SHOWN, _CLIENTS_SHOWN = 5, 2
_POLL = 0.25
_STYLES = {"urgent": "bold reverse red", "high": "bold red", "medium": "yellow", "info": "dim"}


def _only(option: str, metavar: str, what: str) -> Any:
    return typer.Option(option, metavar=metavar, help=f"Only {what}. Repeat for more.")


def alerts(
    config: ConfigOption = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help=f"How far back from the end of the log. Default: the last {_LATEST}."),
    ] = None,
    urgent: Annotated[bool, typer.Option("--urgent", help="Only the urgent ones.")] = False,
    categories: Annotated[list[str] | None, _only("--category", "NAME", "this category")] = None,
    kinds: Annotated[list[str] | None, _only("--kind", "KIND", " or ".join(KINDS))] = None,
    clients: Annotated[list[str] | None, _only("--client", "ADDRESS", "this address or range")] = None,
    users: Annotated[list[str] | None, _only("--user", "NAME", "this user")] = None,
    sources: Annotated[list[str] | None, _only("--source", "NAME", "this source")] = None,
    each: Annotated[bool, typer.Option("--each", help="List each alert, however many there are.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new alerts.")] = False,
    every: Annotated[bool, typer.Option("--all", help="Also `info`: what the proxy refused anyway.")] = False,
    as_json: JsonOption = False,
) -> None:
    settings = required_config(config)
    span = None if since is None else read_span(since)
    if unknown := {kind.casefold() for kind in kinds or ()} - set(KINDS):
        raise InputError(f"--kind: expected one of {', '.join(KINDS)}, found {min(unknown)!r}")
    wanted = AlertFilter(categories or (), kinds or (), sources or (), clients or (), users or (), urgent)
    view = AlertView.of(Terminal(), settings)

    with reading(settings.state_dir) as state:
        seen, now = (last_alert_number(state), state.note("log_time", 0)) if state else (0, 0)
        latest = filter(wanted, latest_alerts(state, 0, span and now - span, every) if state else ())
        found = list(islice(latest, None if span else _LATEST))
        is_cut = next(latest, None) is not None
        if state and is_cut and not as_json:  # so that a busy hour hides nothing urgent
            of_the_day = filter(wanted, reversed(urgent_alerts(state, since=now - DAY)))
            found += [alert for alert in of_the_day if alert not in found[:_LATEST]]
    found.reverse()
    if as_json:
        _print_json(found)
    else:
        view.overview(found, grouped=not (each or clients or users))
    if is_cut:
        warn(f"those are the last {_LATEST} alerts; --since goes further back")
    if not (found or follow or as_json):
        print("No alerts." if every else "No alerts. --all also shows what the proxy refused anyway.")
    while follow:
        time.sleep(_POLL)
        with reading(settings.state_dir) as state:
            found = list(filter(wanted, latest_alerts(state, seen, None, every)))[::-1] if state else []
            seen = last_alert_number(state) if state else 0
        (_print_json if as_json else view.each)(found)


def _print_json(alerts: list[Alert]) -> None:
    print("".join(f"{alert.to_line()}\n" for alert in alerts), end="", flush=True)


class AlertView(NamedTuple):
    terminal: Terminal
    with_source: bool
    zone: tzinfo

    @classmethod
    def of(cls, terminal: Terminal, config: Config) -> "AlertView":
        return cls(terminal, len({source.name for source in config.sources}) > 1, config.zone)

    def overview(self, alerts: list[Alert], grouped: bool) -> None:
        urgent, rest = [one for one in alerts if one.urgent], [one for one in alerts if not one.urgent]
        self.each(urgent)
        if not grouped or len(rest) <= _LISTED_UP_TO:
            self.each(rest)
            return
        for group in by_category(rest):
            self._group(group)
        self.terminal.say()
        self.terminal.say(Styled("--each lists every alert; --category, --client and --user narrow them down.", "dim"))

    def each(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            level = "urgent" if alert.urgent else alert.severity
            self.terminal.say(
                Styled(f"{to_the_second(alert.time, self.zone)}  ", "dim"),
                Styled(level, _STYLES[level]),
                " " * (8 - len(level)),
                Styled(alert.host or alert.ip or "", "bold"),
                f"  {name_client(alert.client, alert.user)}",
                Styled(f"  via {alert.source}" if self.with_source and alert.source else "", "dim"),
            )
            self.terminal.say(Styled(alert.reason, "dim"), indent=4)

    def _group(self, group: AlertGroup) -> None:
        sites = group.by_site()
        sizes = counted(len(group.alerts), "alert"), counted(len(sites), "site"), counted(len(group.clients), "client")
        self.terminal.heading(group.title, f"  {', '.join(sizes)}")
        rows = [
            (f"{len(site.alerts):,}", site.title, Styled(some_of(site.clients, _CLIENTS_SHOWN), "dim"))
            for site in sites[:_SITES_SHOWN]
        ]
        self.terminal.table([Column(numeric=True), Column(), Column(wraps=True)], rows, indent=2)
        if more := sites[_SITES_SHOWN:]:
            self.terminal.say(Styled(f"and {counted(len(more), 'more site')}", "dim"), indent=2)
