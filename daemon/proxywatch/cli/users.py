"""`proxywatch users`."""

import json
import sys
from typing import Annotated

import typer

from proxywatch.base.times import from_seconds, rfc3339
from proxywatch.base.words import name_client, some_of
from proxywatch.cli.options import ConfigOption, JsonOption, required_config
from proxywatch.cli.terminal import Column, Terminal, wall_clock
from proxywatch.review import accounts
from proxywatch.store.accounts import read_accounts
from proxywatch.store.looks import read_looks

_PEOPLE_SHOWN = 3

users = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


@users.command()
def add(
    name: Name,
    config: ConfigOption = None,
    admin: Annotated[bool, typer.Option("--admin", help="Let it see people's names and addresses.")] = False,
) -> None:
    """Add an account. The password is asked for twice, or read from standard input."""
    state_dir = required_config(config).state_dir
    name = accounts.new_name(state_dir, name)
    accounts.add_account(state_dir, name, "admin" if admin else "reviewer", _read_password())
    if admin:
        print(f"Added {name} as an admin, who sees people. Each such look is recorded.")
    else:
        print(f"Added {name} as a reviewer, who decides but sees no one's name or address. --admin makes one who does.")


@users.command("list")
def list_accounts(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the accounts."""
    settings = required_config(config)
    found = read_accounts(settings.state_dir).values()
    if as_json:
        rows = [{"name": one.name, "role": one.role, "added": rfc3339(from_seconds(one.added))} for one in found]
        print(json.dumps(rows, indent=2))
    elif found:
        Terminal().table(
            [Column("Name"), Column("Role"), Column("Added")],
            [(one.name, one.role, wall_clock(one.added, settings.zone)) for one in found],
        )
    else:
        print("There are no accounts, so nobody can log in. `proxywatch users add NAME --admin` makes one.")


@users.command()
def password(name: Name, config: ConfigOption = None) -> None:
    """Give an account a new password, which logs it out everywhere."""
    state_dir = required_config(config).state_dir
    account = accounts.existing_account(state_dir, name)
    accounts.set_password(state_dir, account.name, _read_password())
    print(f"Changed the password of {account.name}.")


@users.command()
def remove(name: Name, config: ConfigOption = None) -> None:
    """Remove an account, which logs it out. Its decisions and looks stay on record."""
    accounts.remove_account(required_config(config).state_dir, name)
    print(f"Removed {accounts.account_name(name)}.")


@users.command()
def looks(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List each time that the console showed people to an admin, the newest last."""
    settings = required_config(config)
    found = read_looks(settings.state_dir)[::-1]
    if as_json:
        rows = [
            look._asdict()
            | {
                "at": rfc3339(from_seconds(look.at)),
                "people": [{"client": address or None, "user": user or None} for address, user in look.people],
            }
            for look in found
        ]
        print(json.dumps(rows, indent=2))
    elif found:
        Terminal().table(
            [Column("When"), Column("Account"), Column("Page"), Column("Shown", wraps=True)],
            [
                (
                    wall_clock(look.at, settings.zone),
                    look.account,
                    look.page,
                    some_of([_name(*one) for one in look.people], _PEOPLE_SHOWN),
                )
                for look in found
            ],
        )
    else:
        print("The console has shown no one's name or address.")


def _name(address: str, user: str) -> str:
    return name_client(address, user) if address else user or "someone since forgotten"
