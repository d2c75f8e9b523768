"""`proxywatch serve`."""

from pathlib import Path

from proxywatch.cli.options import ConfigOption, config_path
from proxywatch.service.systemd import Signals


def serve(config: ConfigOption = None) -> None:
    signals = Signals()
    serve_until_stopped(config_path(config), signals)
    signals.leave()


def serve_until_stopped(config_file: Path, signals: Signals) -> None:
    from proxywatch.service import serve
    from proxywatch.service.log import start_logging
    from proxywatch.web.server import console

    start_logging()
    serve.serve(config_file, console, signals)
