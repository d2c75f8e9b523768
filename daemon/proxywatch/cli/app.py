"""The `proxywatch` command."""

from collections.abc import Collection
from importlib import import_module
from typing import Annotated

import typer

# By the name of its function: the module that has it, and its help.
_COMMANDS = {
    "demo": ("demo", "Make up a day of traffic, and show what proxywatch finds in it."),
    "run": ("run", "Follow the sources, as a daemon. What they hold at the first start raises no alert."),
    "replay": ("run", "Alert on finished logs. Replaying a file again adds nothing."),
    "status": ("status", "Show files and lag, counts, the model's age and open windows."),
    "serve": ("serve", "Serve the web console, and send notifications."),
    "users": ("users", "Manage the console's accounts."),
    "notify": ("notify", "Try the targets of notifications."),
    "digest": ("digest", "Show the day on one screen: what is urgent, machines to check, counts and proposals."),
    "alerts": ("alerts", "Show alerts, the newest last."),
    "explain": ("explain", "Tell all that is known of a destination, and why it did or did not alert."),
    "client": ("client", "Tell what was detected for a user or an address."),
    "forget": ("forget", "Erase a user or an address from all that proxywatch keeps."),
    "allow": ("decisions", "Silence a false alert by allowlisting a site. `proposals undo` takes it back."),
    "proposals": ("proposals", "Review proposed additions to the blocklist."),
    "export": ("export", "Write the approved targets for the proxy to read."),
    "report": ("report", "Write one page: proposals, alerts, bandwidth, clients to check and the sources."),
    "train": ("train", "Learn from the site's logs, lists and decisions, and write the model."),
    "score": ("score", "Score destinations: 0.999 is higher than 999 in 1,000 ordinary ones."),
    "check": ("check", "Validate the config, and say what each source matches and how much of it parses."),
    "lists": ("lists", "Accept a blocklist that has lost most of its entries."),
    "parse": ("parse", "Print the requests in logs as JSON Lines, in file order."),
}


def app_for(words: Collection[str] = _COMMANDS) -> typer.Typer:
    """Loads only the commands among the words, since polars and NumPy take longer to load than `status` to run."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_about)
    for name, (module, summary) in _COMMANDS.items():
        command = getattr(import_module(f"proxywatch.cli.{module}"), name) if name in words else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"proxywatch {version('proxywatch')}")
        raise typer.Exit


def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Follows web-proxy logs, alerts on unwanted destinations and proposes what the blocklist missed."""
