"""`proxywatch client`."""

import json

from proxywatch.base.times import to_the_minute, with_zone
from proxywatch.base.words import counted, name_client, some_of
from proxywatch.cli.alerts import AlertView
from proxywatch.cli.options import ConfigOption, JsonOption, SinceOption, WhoArgument, read_span, required_config
from proxywatch.cli.proposal_views import print_window
from proxywatch.cli.terminal import Column, Styled, Terminal
from proxywatch.config.schema import Config
from proxywatch.review.client import NO_FULL_HISTORY, ClientFacts, client_facts
from proxywatch.store.people import Person
from proxywatch.store.state import reading

_NAMES_SHOWN, _WINDOWS_SHOWN = 6, 10


def client(
    who: WhoArgument, config: ConfigOption = None, since: SinceOption = "1d", as_json: JsonOption = False
) -> None:
    settings, terminal = required_config(config), Terminal()
    with reading(settings.state_dir) as state:
        facts = client_facts(state, Person(who), read_span(since), None if as_json else _WINDOWS_SHOWN)
    if as_json:
        print(json.dumps(facts.as_json(), indent=2))
        return
    if facts.known_as and facts.since and facts.until:
        period = f"{to_the_minute(facts.since, settings.zone)} to {with_zone(facts.until, settings.zone)}"
        terminal.say(Styled(facts.who, "bold"), f"  {period}")
        terminal.say(
            f"Known as {some_of([name_client(one.address, one.user) for one in facts.known_as], _NAMES_SHOWN)}."
        )
        _print_findings(terminal, facts, settings)
    else:
        terminal.say(f"No user or address {facts.who} is in the state. Check the spelling, and `ignore_clients`.")
    terminal.say()
    terminal.say(NO_FULL_HISTORY)


def _print_findings(terminal: Terminal, facts: ClientFacts, config: Config) -> None:
    if not (facts.alerts or facts.windows or facts.machines):
        terminal.say("Nothing was detected in that time; --since goes further back.")
    if facts.machines:
        terminal.heading("Signs of infection")
        for one in facts.machines:
            calls = f"{counted(one.requests, 'request')} to {one.some_sites(_NAMES_SHOWN)}"
            terminal.facts([(one.address, "; ".join([*one.reasons, calls]))])
    if facts.reached:
        terminal.heading("Listed sites reached")
        rows = [
            (one.site, one.category or "-", counted(one.alerts, "alert"), f"last {with_zone(one.last, config.zone)}")
            for one in facts.reached
        ]
        terminal.table([Column(), Column(), Column(numeric=True), Column()], rows, indent=2)
    if facts.alerts:
        terminal.heading("Alerts")
        AlertView.of(terminal, config).each(facts.alerts)
    for place, window in enumerate(facts.windows, 1):
        print_window(terminal, f"Window {place} of {facts.window_count:,}", window, config.zone)
