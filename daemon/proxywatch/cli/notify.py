"""`proxywatch notify`."""

from typing import Annotated

import typer

from proxywatch.base.errors import InputError, ProxywatchError
from proxywatch.base.words import counted
from proxywatch.cli.options import ConfigOption, required_config

notify = typer.Typer(no_args_is_help=True)


@notify.command()
def test(
    name: Annotated[str | None, typer.Argument(metavar="[TARGET]", help="As `status` names it. Default: all.")] = None,
    config: ConfigOption = None,
) -> None:
    """Send a test message to each target."""
    from proxywatch.service.targets import check_targets, send, wording_for

    settings = required_config(config)
    if not settings.notify:
        raise InputError("the config has no targets; add one under `notify`")
    if not (targets := [target for target in settings.notify if name in (None, target.name)]):
        raise InputError(f"expected one of {', '.join(str(one.name) for one in settings.notify)}, found {name!r}")
    check_targets(settings)
    failed = 0
    for target in targets:
        error = send(target, wording_for(target, settings).test(target.send))
        print(f"{target.name}: {f'failed: {error}' if error else 'sent'}")
        failed += bool(error)
    if failed:
        raise ProxywatchError(f"{counted(failed, 'target')} did not take the message")
