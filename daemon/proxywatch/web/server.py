"""Serves the console with waitress, in threads beside the loop of `serve`."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from waitress.server import create_server

from proxywatch.base.errors import ProxywatchError
from proxywatch.config.schema import Config
from proxywatch.service.log import log
from proxywatch.store.accounts import read_accounts
from proxywatch.web.app import create_app

# A reverse proxy on this machine says whose login attempt it is passing on.
_BEHIND_A_PROXY: dict[str, Any] = {"trusted_proxy": "127.0.0.1", "trusted_proxy_headers": "x-forwarded-for"}
_LARGEST_REQUEST = 1 << 20


@contextmanager
def console(current_config: Callable[[], Config]) -> Iterator[None]:
    config = current_config()
    if not config.web.listen:
        yield
        return
    host, port = config.web.listen
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    options = _BEHIND_A_PROXY if config.web.url else {}
    app = create_app(current_config)
    try:
        server = create_server(app, listen=address, ident="", max_request_body_size=_LARGEST_REQUEST, **options)
    except OSError as error:
        raise ProxywatchError(f"cannot serve the console on {address}: {error.strerror}; change web.listen") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a request that waits its turn is no event
    threading.Thread(target=server.run, daemon=True).start()
    log.info("console", url=config.web.url or f"http://{address}")
    if not read_accounts(config.state_dir):
        log.warning("nobody can log in until `proxywatch users add NAME --admin` makes an account")
    yield
