"""`proxywatch explain`."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Annotated

import typer

from proxywatch.alerts.holds import HOLDS
from proxywatch.base.errors import InputError
from proxywatch.base.times import to_the_minute, with_zone
from proxywatch.base.words import as_score, counted, name_client
from proxywatch.cli.alerts import AlertView
from proxywatch.cli.decisions import in_a_sentence
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.cli.terminal import Column, Styled, Terminal
from proxywatch.lists.syntax import read_destination
from proxywatch.review.client import is_client
from proxywatch.review.explain import DestinationFacts, gather_facts, why_alerted, why_proposed
from proxywatch.store.catalog import Destination
from proxywatch.store.held import Held

_ROWS_SHOWN, _CLIENTS_SHOWN = 5, 10
_COLUMNS = (
    Column("First seen"),
    Column("Host", wraps=True),
    Column("Address"),
    Column("Network", numeric=True),
    Column("Detectors", numeric=True),
)


def explain(
    destination: Annotated[str, typer.Argument(metavar="DESTINATION", help="A name, an address or a URL.")],
    config: ConfigOption = None,
) -> None:
    settings, terminal = required_config(config), Terminal()
    if is_client(settings, destination):
        raise InputError(f"{destination!r} is a client, not a destination; `proxywatch client` tells of those")
    facts = gather_facts(settings, read_destination(destination))
    terminal.say(Styled(facts.name, "bold"), "" if facts.site == facts.name else f"  of the site {facts.site}")
    terminal.say(why_alerted(facts, settings.thresholds), indent=2)
    terminal.say(why_proposed(facts, settings.thresholds), indent=2)
    if facts.name.isalnum() and not facts.destinations:
        terminal.say(f"That is about a host named {facts.name}. For a person, use `proxywatch client`.", indent=2)
    terminal.heading("Now")
    terminal.facts(_facts(facts, settings.zone))
    if facts.destinations:
        terminal.heading("Scores at first sight", _part(len(facts.destinations), "the highest"))
        highest = sorted(facts.destinations, key=lambda one: max(one.bpn or 0, one.detectors or 0))[-_ROWS_SHOWN:]
        terminal.table(_COLUMNS, [_row(one, settings.zone) for one in facts.destinations if one in highest], indent=2)
    if facts.alerts:
        terminal.heading("Alerts", _part(len(facts.alerts), "the last"))
        AlertView.of(terminal, settings).each(facts.alerts[-_ROWS_SHOWN:])
    if facts.held:
        _print_held(terminal, facts.held)


def _facts(facts: DestinationFacts, zone: tzinfo) -> Iterator[tuple[str, str]]:
    for role, listings in (("Allowlist", facts.allowlisted), ("Blocklist", facts.blocklisted)):
        yield from ((role, f"{one.entry}, in {one.path}, line {one.line}") for one in listings[:_ROWS_SHOWN])
    if not (facts.allowlisted or facts.blocklisted):
        yield "Lists", "on none"
    yield from (("Decision", in_a_sentence(decision, zone)) for decision in facts.decisions)
    yield "Network", f"{'no score' if facts.score is None else as_score(facts.score)}: {facts.score_reason}"
    if facts.score is None or all(one.detectors is None for one in facts.destinations):
        yield from (("Model", sentence) for sentence in facts.untrained)
    # Statistics are made with an hour's hindsight.
    if (stats := facts.stats) and stats["requests"]:
        shares = (f"{stats[key]:,} {words}" for key, words in (("refused", "refused"), ("inside", "in windows")))
        yield "Site", f"{counted(stats['requests'], 'request')}, not counting the last hours: {', '.join(shares)}"
        if stats["outside"]:
            yield "", f"used outside windows by at least {counted(stats['outside'], 'client')}"
    if facts.waiting:
        yield "Waiting", f"{counted(facts.waiting, 'request')}, until later lines tell whether anyone opened the site"
    if facts.windows:
        yield "Evidence", f"seen in {counted(facts.windows, 'follow-up window')}"


def _part(count: int, which: str) -> str:
    return f"  {which} {_ROWS_SHOWN} of {count:,}" if count > _ROWS_SHOWN else ""


def _row(destination: Destination, zone: tzinfo) -> list[str]:
    scores = ("-" if score is None else as_score(score) for score in (destination.bpn, destination.detectors))
    address = destination.ip or ("-" if destination.allowed else "not reached")
    return [with_zone(destination.first_seen, zone), destination.host or "-", address, *scores]


def _print_held(terminal: Terminal, held: list[Held]) -> None:
    terminal.heading("Requests that raised no alert")
    for rule in dict.fromkeys(one.rule for one in held):
        own = [one for one in held if one.rule == rule]
        terminal.say(f"{counted(sum(one.times for one in own), 'request')}: {HOLDS[rule].words}", indent=2)
        rows = [
            (
                f"{one.times:,}",
                name_client(one.client, one.user),
                one.name,
                Styled(f"last on {to_the_minute(one.last_day)[:10]} (UTC)", "dim"),
            )
            for one in own[:_CLIENTS_SHOWN]
        ]
        terminal.table([Column(numeric=True), Column(), Column(), Column()], rows, indent=4)
        if more := own[_CLIENTS_SHOWN:]:
            terminal.say(Styled(f"and {len(more):,} more", "dim"), indent=4)
