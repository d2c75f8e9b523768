"""`proxywatch proposals`."""

import json

import typer

from proxywatch.cli.options import ConfigOption, JsonOption, required_config
from proxywatch.cli.terminal import printable
from proxywatch.review.pending import pending_proposals
from proxywatch.store.state import reading

proposals = typer.Typer(no_args_is_help=True, help="Review proposed additions to the blocklist.")


@proposals.command("list")
def list_pending(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the pending proposals, most certain first."""
    settings = required_config(config)
    with reading(settings.state_dir) as state:
        pending = pending_proposals(state, settings)
    if as_json:
        print(json.dumps(pending, indent=2))
        return
    for proposal in pending:
        print(printable(f"{proposal['confidence']:.2f}  {proposal['target']}  {proposal['reason']}"))
    if not pending:
        print("No proposals are pending.")
