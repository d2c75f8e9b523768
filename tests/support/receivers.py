"""A webhook and a mail server on loopback."""

import json
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from aiosmtpd.controller import Controller

from tests.support.deployment import free_port

SECRET = "s3cr3tT0ken"


class Webhook(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.url = f"json://bot:{SECRET}@127.0.0.1:{self.server_address[1]}/hooks/{SECRET}"
        self.status = 200
        self.attempts = 0
        self.taken = []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def texts(self):
        return [f"{message['title']}\n{message['message']}" for message in self.taken]


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.attempts += 1
        self.server.answering.wait()
        if self.server.status == 200:
            self.server.taken.append(message)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox:
    def __init__(self, port):
        self.url = f"mailto://127.0.0.1:{port}?from=proxywatch@school.example&to=it@school.example"
        self.mails = []

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    port = free_port()
    server = Controller(mailbox := Mailbox(port), "127.0.0.1", port, server_hostname="mail.example")
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()
