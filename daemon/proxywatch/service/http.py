"""Serves `/metrics` and `/health`."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest

from proxywatch.base.errors import ProxywatchError
from proxywatch.config.values import Endpoint

_TEXT = "text/plain; version=0.0.4; charset=utf-8"
# Each takes a thread and a descriptor, and the daemon needs descriptors for its logs and its state.
_MOST_CONNECTIONS = 32


class _Connections:
    """The oldest gives way to a new one, so that idle connections can't keep a scrape out either."""

    def __init__(self) -> None:
        self._open: list[socket.socket] = []
        self._changed = threading.Condition()

    def admit(self, connection: socket.socket) -> None:
        with self._changed:
            while len(self._open) >= _MOST_CONNECTIONS:
                with suppress(OSError):
                    self._open[0].shutdown(socket.SHUT_RDWR)  # wakes its thread, which closes it
                self._changed.wait()
            self._open.append(connection)

    def close(self, connection: socket.socket) -> None:
        with self._changed:
            connection.close()
            self._open.remove(connection)
            self._changed.notify()


@contextmanager
def serving(endpoint: Endpoint, registry: CollectorRegistry, health_error: Callable[[], str | None]) -> Iterator[None]:
    connections = _Connections()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, body = 200, generate_latest(registry)
            elif path == "/health":
                status, body = (503, f"{why}\n".encode()) if (why := health_error()) else (200, b"ok\n")
            else:
                status, body = 404, b"try /metrics or /health\n"
            self.send_response(status)
            self.send_header("Content-Type", _TEXT)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """A scrape is no event."""

    # The standard HTTPServer, which prometheus-client uses, looks its own address up in DNS.
    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True
        request_queue_size = socket.SOMAXCONN

        def process_request(self, request: Any, client_address: Any) -> None:
            connections.admit(request)
            super().process_request(request, client_address)

        def close_request(self, request: Any) -> None:
            connections.close(request)

        def handle_error(self, request: Any, client_address: Any) -> None:
            """A scraper that hangs up is no event either."""

    try:
        server = Server(endpoint, Handler)
    except OSError as error:
        raise ProxywatchError(
            f"cannot serve metrics on {endpoint.host}:{endpoint.port}: {error.strerror}; change metrics.listen"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.25,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
