"""`proxywatch serve`."""

from proxywatch.cli.options import ConfigOption, config_path
from proxywatch.service.systemd import Signals


def serve(config: ConfigOption = None) -> None:
    signals = Signals()
    from proxywatch.service import serve
    from proxywatch.service.log import start_logging
    from proxywatch.web.server import console

    start_logging()
    serve.serve(config_path(config), console, signals)
    signals.leave()
