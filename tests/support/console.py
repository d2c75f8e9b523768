"""A school with something on each page of the console, and ways to visit that."""

import re
import subprocess
from contextlib import contextmanager
from html import unescape

from argon2 import PasswordHasher

from proxywatch.store.accounts import Account, save_account
from tests.support.deployment import COMMAND, eventually, free_port
from tests.support.lines import later, tmg
from tests.support.review import Office, a_morning

PASSWORD = "a long enough password"
ASHA, OMAR = "CAMPUS\\asha", "CAMPUS\\omar"
PEOPLE = re.compile(r"asha|omar|10\.0\.0\.\d", re.IGNORECASE)
# A hash carries its own cost, so these logins are quick.
_HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)


def a_bad_day(asha=ASHA, omar=OMAR):
    """The morning's proposals, a listed site that gets through, and a machine that calls a threat."""
    return [
        *a_morning(asha),
        tmg(47_000, "www.mp3fine.example", "10.0.0.7", asha),
        *(tmg(48_000 + 60 * minute, "c2.example", "10.0.0.5", omar) for minute in range(5)),
        *later(49_000),
    ]


def a_beat(client, user):
    """A machine that calls an address every 40 seconds for three hours."""
    return [tmg(50_000 + 40 * call, "203.0.113.77", client, user, ip="203.0.113.77", size=300) for call in range(270)]


def school_with(folder, lines, **settings):
    settings = {"web": {"listen": f"127.0.0.1:{free_port()}"}} | settings
    office = Office(folder, exports=[{"format": "plain", "path": "approved.txt"}], **settings)
    office.blocklist("malware", "c2.example")
    if lines:
        office.replay(lines)
    for name, role in (("head", "admin"), ("desk", "reviewer")):
        save_account(folder / "state", Account(name, role, _HASH, 0))
    return office


def exported(office):
    return {line for line in (office.folder / "approved.txt").read_text().splitlines() if not line.startswith("#")}


@contextmanager
def serving(office):
    """Runs `proxywatch serve`, and gives the process. Its log is serve.log."""
    log = office.folder / "serve.log"
    with log.open("w") as stderr:
        process = subprocess.Popen([*COMMAND, "serve", "--config", office.config_file], stderr=stderr)
    try:
        eventually(lambda: '"started"' in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()


def text_of(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Visitor:
    """Someone with a browser that runs no script."""

    def __init__(self, app, name=None):
        self.client = app.test_client()
        self.get = self.client.get
        if name:
            assert self.log_in(name).status_code == 303

    def fields(self, path):
        """Returns the hidden fields of a page, the first of each name."""
        found = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self.get(path).text)
        return {name: unescape(value) for name, value in reversed(found)}

    def log_in(self, name, password=PASSWORD, path="/login"):
        return self.client.post("/login", data=self.fields(path) | {"name": name, "password": password})

    def read(self, path):
        response = self.get(path, follow_redirects=True)
        assert response.status_code == 200
        return text_of(response)

    def post(self, path, fields, **more):
        return text_of(self.client.post(path, data=fields | more, follow_redirects=True))
