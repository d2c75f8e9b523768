"""`proxywatch forget`."""

from typing import Annotated

import typer

from proxywatch.base.words import counted, name_client, some_of
from proxywatch.cli.options import ConfigOption, WhoArgument, required_config
from proxywatch.cli.terminal import Terminal
from proxywatch.review.forget import forget_person
from proxywatch.store.people import Person, clients_of
from proxywatch.store.state import reading

_SHOWN = 10


def forget(
    who: WhoArgument,
    config: ConfigOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")] = False,
) -> None:
    settings, person, terminal = required_config(config), Person(who), Terminal()
    with reading(settings.state_dir) as state:
        clients = clients_of(state, person) if state else []
    known_as = some_of([name_client(one.address, one.user) for one in clients], _SHOWN)
    terminal.say(f"{person.name} is in the state as {known_as}." if clients else f"The state has no {person.name}.")
    if not yes:
        typer.confirm("Erase all that proxywatch keeps of them? It can't be undone.", abort=True)

    done = forget_person(settings, person)
    terminal.say(
        f"Erased {counted(done.rows, 'row')} of the state and {counted(done.alert_lines, 'line')} of the alert log."
    )
    terminal.heading("Not erased")
    for path in done.out_of_reach:
        terminal.say(f"{path}, a rotated alert log", indent=2)
    if addresses := sorted({one.address for one in clients if not person.is_at(one.address)}):
        terminal.say(
            f"What was logged with no user name at {some_of(addresses, _SHOWN)}. Forget an address to erase that.",
            indent=2,
        )
    terminal.say("The proxy's own logs, backups, reports, and messages that were already sent.", indent=2)
    terminal.say("Lines that are read from now on. `ignore_clients` in the config keeps those out.", indent=2)
