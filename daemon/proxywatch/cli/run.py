"""`proxywatch run` and `proxywatch replay`."""

from pathlib import Path
from typing import Annotated

import typer

from proxywatch.cli.options import ConfigOption, config_path, required_config
from proxywatch.service.signals import Signals
from proxywatch.units import counted


def run(config: ConfigOption = None) -> None:
    """Follow the sources, as a daemon. What they hold at the very first start is learnt from, but not alerted on."""
    signals = Signals()
    from proxywatch.service import daemon
    from proxywatch.service.journal import start_logging

    start_logging()
    daemon.run(config_path(config), signals)
    signals.leave()


def replay(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Plain or gzipped.", readable=False)],
    config: ConfigOption = None,
) -> None:
    """Alert on finished logs, from their first line to their last. Replaying a file again adds nothing."""
    settings = required_config(config)
    from proxywatch.cli.progress import bytes_left
    from proxywatch.service import replay

    with bytes_left("Replaying") as on_progress:
        result = replay.replay(settings, logs, on_progress)
    rejected = f" ({result.rejected:,} rejected)" if result.rejected else ""
    print(
        f"Read {counted(result.lines, 'new line')}{rejected}, raised {counted(result.alerts, 'alert')}; "
        f"{counted(result.proposals, 'proposal')} pending."
    )
