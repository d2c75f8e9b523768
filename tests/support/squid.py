"""The real Squid on loopback, with made-up names that lead to a local origin server."""

import http.client
import os
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.deployment import eventually, free_port

_CONFIG = """\
http_port 127.0.0.1:{port}
visible_hostname test
pid_filename {folder}/squid.pid
access_log stdio:{folder}/access.log squid
cache_log {folder}/cache.log
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
pinger_enable off
netdb_filename none
cache deny all
shutdown_lifetime 0 seconds
logfile_rotate 2
{rules}
http_access allow localhost
"""


class _Origin(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, size = ("audio/mpeg", 6_000_000) if self.path.endswith(".mp3") else ("text/html", 20_000)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        self.wfile.write(bytes(size))

    def log_message(self, *_):
        pass


class Squid:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()

    def configure(self, rules, hosts=()):
        for name, text in (
            ("squid.conf", _CONFIG.format(port=self.port, folder=self.folder, rules=rules)),
            ("hosts", "".join(f"127.0.0.1 {host}\n" for host in hosts)),
        ):
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o644)

    def _command(self, *words):
        return ["squid", "-n", f"test{self.port}", "-f", str(self.folder / "squid.conf"), *words]

    def tell(self, action):
        return subprocess.run(self._command("-k", action), capture_output=True, text=True, check=True, timeout=30)

    def complaints(self):
        lines = self.tell("parse").stderr.splitlines()
        return [line for line in lines if any(word in line.upper() for word in ("WARNING", "ERROR", "FATAL"))]

    @contextmanager
    def running(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Origin) as self._origin:
            threading.Thread(target=self._origin.serve_forever, args=(0.05,), daemon=True).start()
            process = subprocess.Popen(self._command("-N"))
            try:
                eventually(self._is_listening)
                yield
            finally:
                process.terminate()
                process.wait(30)
                self._origin.shutdown()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get(self, host, path="/"):
        """Returns the status, or None while Squid is not listening, as when it reconfigures."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        try:
            connection.request("GET", f"http://{host}:{self._origin.server_port}{path}")
            response = connection.getresponse()
            response.read()
            return response.status
        except ConnectionError:
            return None
        finally:
            connection.close()


@contextmanager
def squid_in_a_folder():
    # Started by root, Squid becomes another user, who can't enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777 if os.geteuid() == 0 else 0o700)
        yield Squid(Path(folder))
