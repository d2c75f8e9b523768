"""A folder with a config, logs and lists, and proxywatch run on it as an admin would."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from operator import itemgetter

from proxywatch.config.load import load_config
from proxywatch.review.proposals import pending_proposals
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay
from proxywatch.store.state import reading
from tests.support.lines import HEADER

COMMAND = [sys.executable, "-m", "proxywatch"]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(port, path):
    with _DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
        return response.read().decode()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def open_once_read(pipe):
    """Opening a named pipe the usual way would wait for ever if its reader had died."""

    def attempt():
        with suppress(OSError):
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w")

    return eventually(attempt)


class Deployment:
    def __init__(self, folder, listed=("mp3fine.example",), **settings):
        self.folder = folder
        self.logs = folder / "logs"
        self.logs.mkdir(parents=True)
        self.config_file = folder / "proxywatch.yaml"
        self.alert_log = folder / "alerts.jsonl"
        self.port = free_port()
        self.settings = {
            "sources": [{"path": "logs/*"}],
            "blocklists": ["piracy.txt"],
            "metrics": {"listen": f"127.0.0.1:{self.port}"},
            # Tests of lists and windows must not depend on what a model makes of their names.
            "thresholds": {"bpn": 1, "detectors": 1},
        }
        (folder / "piracy.txt").write_text("".join(f"{name}\n" for name in listed))
        self.configure(**settings)

    def blocklist(self, category, *entries):
        (self.folder / f"{category}.txt").write_text("".join(f"{entry}\n" for entry in entries))
        self.configure(blocklists=list(dict.fromkeys([*self.settings["blocklists"], f"{category}.txt"])))

    def held(self):
        """Returns how many hits each rule has held back."""
        with reading(self.folder / "state") as state:
            return dict(state.sql.execute("SELECT rule, sum(times) FROM held GROUP BY rule"))

    def told(self, *keys):
        """Returns these fields of each alert."""
        return [itemgetter(*keys)(alert) for alert in self.alerts()]

    def configure(self, **settings):
        self.settings |= settings
        self.config_file.write_text(json.dumps(self.settings))

    @property
    def config(self):
        return load_config(self.config_file)

    def replay(self, lines):
        """Replays a new file in this process, which is quicker than the command."""
        log = self.logs / f"{len(list(self.logs.iterdir()))}.w3c"
        log.write_text(HEADER + "".join(lines))
        silence_logging()
        return replay(self.config, [log])

    def command(self, *words, command=COMMAND, **options):
        line = [*command, *map(str, words), "--config", str(self.config_file)]
        return subprocess.run(line, text=True, capture_output=True, timeout=120, **options)

    def status(self):
        return json.loads(self.command("status", "--json", check=True).stdout)

    def lines_read(self):
        with reading(self.folder / "state") as state:
            return state.counts().get("lines_read", 0) if state else 0

    def alerts(self):
        lines = self.alert_log.read_text().split("\n")[:-1] if self.alert_log.exists() else []
        return [json.loads(line) for line in lines]

    def proposals(self):
        with reading(self.folder / "state") as state:
            return {proposal.target: proposal.as_json() for proposal in pending_proposals(state, self.config)}

    def start(self, command=COMMAND, **options):
        return Daemon(self, command, **options)

    @contextmanager
    def running(self, command=COMMAND, **options):
        daemon = self.start(command, **options)
        try:
            daemon.wait_for("started")
            yield daemon
        finally:
            daemon.kill()


class Daemon:
    def __init__(self, school, command, env=(), **options):
        self._school = school
        self._log = school.folder / "daemon.log"
        with self._log.open("w") as log:
            line = [*command, "run", "--config", str(school.config_file)]
            self.process = subprocess.Popen(line, stderr=log, env=os.environ | dict(env), **options)

    def log(self):
        return self._log.read_text()

    def wait_for(self, text, times=1):
        eventually(lambda: self.log().count(text) >= times or self.process.poll() is not None)
        assert self.log().count(text) >= times, self.log()

    def get(self, path):
        return fetch(self._school.port, path)

    def metric(self, prefix):
        """Returns the sum of the series that begin so."""
        lines = [line for line in self.get("/metrics").splitlines() if line.startswith(f"proxywatch_{prefix}")]
        assert lines, f"no metric begins with {prefix}"
        return sum(float(line.rpartition(" ")[2]) for line in lines)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
