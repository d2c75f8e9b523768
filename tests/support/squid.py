"""The real Squid on loopback, with made-up names that lead to a local origin server."""

import http.client
import os
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from tests.support.deployment import eventually
from tests.support.programs import needs

BLOCK_PAGE = "127.0.0.9"

_CONFIG = """\
http_port 127.0.0.1:{port} {port_options}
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
acl loopback src 127.0.0.0/8
http_access allow loopback
"""


# Stands in for the firewall's NAT table, which only root may change: every connection was meant for the origin.
_NAT = """\
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdlib.h>
int getsockopt(int fd, int level, int name, void *value, socklen_t *size) {
    if (level != IPPROTO_IP || name != 80 /* SO_ORIGINAL_DST */)
        return ((typeof(getsockopt) *)dlsym(RTLD_NEXT, "getsockopt"))(fd, level, name, value, size);
    int failed = getsockname(fd, value, size);
    ((struct sockaddr_in *)value)->sin_port = htons(atoi(getenv("ORIGIN_PORT")));
    return failed;
}
"""


def needs_ssl_bump(*programs):
    if shutil.which("squid") and b"--with-openssl" not in subprocess.check_output(["squid", "-v"], timeout=30):
        return pytest.mark.skip(reason="this Squid was built without OpenSSL; Debian's is in squid-openssl")
    return needs("squid", "openssl", *programs)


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


class _Refuser(StreamRequestHandler):
    """A parent proxy, or an ICAP service, that has a block page for everything."""

    def _head(self):
        return b"".join(iter(lambda: self.rfile.readline().rstrip(), b""))

    def handle(self):
        head, page = self._head(), b"HTTP/1.1 %d No\r\nContent-Type: text/html\r\nContent-Length: 2\r\n\r\n"
        icap = b'ICAP/1.0 200 OK\r\nISTag: "1"\r\nConnection: close\r\n'
        if head.startswith(b"OPTIONS"):
            self.wfile.write(icap + b"Methods: REQMOD\r\nEncapsulated: null-body=0\r\n\r\n")
        elif head.startswith(b"REQMOD"):
            page %= 200 if b"icap200" in self._head() else 403
            parts = b"Encapsulated: res-hdr=0, res-body=%d\r\n\r\n" % len(page)
            self.wfile.write(icap + parts + page + b"2\r\nno\r\n0\r\n\r\n")
        elif head:
            self.wfile.write(page % 403 + b"no")


class _TlsOrigin(ThreadingHTTPServer):
    def finish_request(self, request, client_address):
        with suppress(OSError), self.context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


@contextmanager
def _serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Squid:
    def __init__(self, folder, servers):
        self.folder = folder
        self.client = "127.0.0.1"  # whom the requests come from
        self._servers = servers
        self.port, self.intercepting_port = self._reserve_port(), self._reserve_port()
        self._port_options, self._environment = "", {}
        self.origin_port = self._serve(ThreadingHTTPServer(("127.0.0.1", 0), _Origin))

    def _reserve_port(self):
        """A socket that is bound but not listening keeps others off the port, and still lets Squid have it."""
        holder = self._servers.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def _serve(self, server):
        return self._servers.enter_context(_serving(server)).server_address[1]

    def serve_block_page(self):
        return self._serve(ThreadingHTTPServer((BLOCK_PAGE, 0), _Origin))

    def serve_refusals(self):
        return self._serve(ThreadingTCPServer(("127.0.0.1", 0), _Refuser))

    def write(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
        return self.folder / name

    def enable_ssl_bump(self):
        """Returns the rules for it. One certificate serves as Squid's authority and as the origin's own."""
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -"
        made = subprocess.run(request.split(), capture_output=True, text=True, check=True, timeout=30)
        certificate = self.write("tls.pem", made.stdout)
        origin = _TlsOrigin(("127.0.0.1", 0), _Origin)
        origin.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        origin.context.load_cert_chain(certificate)
        self.tls_port = self._serve(origin)
        self._port_options = f"ssl-bump tls-cert={certificate}"
        # Without arguments, the helper that makes certificates needs no database.
        helpers = re.search("--libexecdir=([^']+)", subprocess.check_output(["squid", "-v"], text=True, timeout=30))[1]
        rules = f"sslcrtd_program {helpers}/security_file_certgen", "sslcrtd_children 1 startup=1"
        return "\n".join([*rules, "sslproxy_cert_error allow all"])

    def enable_interception(self):
        """Returns the rule that opens the port."""
        library = self.folder / "nat.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, self.write("nat.c", _NAT)], check=True, timeout=60)
        self._environment = {"LD_PRELOAD": str(library), "ORIGIN_PORT": str(self.tls_port)}
        return f"https_port 127.0.0.1:{self.intercepting_port} intercept {self._port_options}"

    def configure(self, rules, hosts=()):
        settings = {"port": self.port, "port_options": self._port_options, "folder": self.folder, "rules": rules}
        self.write("squid.conf", _CONFIG.format(**settings))
        self.write("hosts", "".join(f"127.0.0.1 {host}\n" for host in hosts))

    def _command(self, *words):
        return ["squid", "-n", f"test{self.port}", "-f", str(self.folder / "squid.conf"), *words]

    def tell(self, action):
        return subprocess.run(self._command("-k", action), capture_output=True, text=True, check=True, timeout=30)

    def complaints(self):
        lines = self.tell("parse").stderr.splitlines()
        return [line for line in lines if any(word in line.upper() for word in ("WARNING", "ERROR", "FATAL"))]

    @contextmanager
    def running(self):
        process = subprocess.Popen(self._command("-N"), env=os.environ | self._environment)
        try:
            eventually(self._is_listening)
            yield
        finally:
            process.terminate()
            process.wait(30)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get(self, host, path="/", port=None):
        """Returns the status, or None while Squid is not listening, as when it reconfigures."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, 20, (self.client, 0))
        return _status(connection, f"http://{host}:{port or self.origin_port}{path}", {})

    def get_securely(self, host, path="/", port=None, intercepted=False):
        """Returns the status, or None if the connection is refused or broken off."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        port = port or self.tls_port
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=20, source_address=(self.client, 0), context=context
        )
        if not intercepted:
            connection.set_tunnel(host, port)
        else:
            try:
                plain = socket.create_connection(("127.0.0.1", self.intercepting_port), 20, (self.client, 0))
                connection.sock = context.wrap_socket(plain, server_hostname=host)
            except OSError:
                return None
        return _status(connection, path, {"Host": f"{host}:{port}"})


def _status(connection, target, headers):
    try:
        connection.request("GET", target, headers=headers)
        response = connection.getresponse()
        response.read()
        return response.status
    except OSError:
        return None
    finally:
        connection.close()


@contextmanager
def squid_in_a_folder():
    # Started by root, Squid becomes another user, who can't enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        Path(folder).chmod(0o777 if os.geteuid() == 0 else 0o700)
        yield Squid(Path(folder), servers)
