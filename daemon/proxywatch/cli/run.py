"""`proxywatch run` and `proxywatch replay`."""

from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.words import counted
from proxywatch.cli.options import ConfigOption, config_path, required_config
from proxywatch.service.systemd import Signals


def run(config: ConfigOption = None) -> None:
    signals = Signals()
    from proxywatch.service import daemon
    from proxywatch.service.log import start_logging

    start_logging()
    daemon.run(config_path(config), signals)
    signals.leave()


def replay(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Plain or compressed.", readable=False)],
    config: ConfigOption = None,
) -> None:
    settings = required_config(config)
    from proxywatch.cli.terminal import bytes_left
    from proxywatch.service import replay
    from proxywatch.service.log import start_logging

    start_logging()
    with bytes_left("Replaying") as on_progress:
        result = replay.replay(settings, logs, on_progress)
    rejected = f" ({result.rejected:,} rejected)" if result.rejected else ""
    print(
        f"Read {counted(result.lines, 'new line')}{rejected}, raised {counted(result.alerts, 'alert')}; "
        f"{counted(result.proposals, 'proposal')} pending."
    )
    if result.waiting:
        print(f"Only later lines can tell whether {counted(result.waiting, 'visit')} at the end opened a listed site.")
