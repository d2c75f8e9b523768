"""A made-up week at a school, as a Squid log, and the console opened on it. Its pupils and bad sites are invented."""

import json
import random
import secrets
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from proxywatch.config.load import load_config
from proxywatch.review.accounts import add_account
from proxywatch.service import daemon
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay
from proxywatch.service.systemd import Signals
from proxywatch.web.server import console

_HOUR, _DAY = 3600, 86_400
_PUPILS = 90
_SEARCH = "www.google.com"
_ORDINARY = ("en.wikipedia.org", "www.bbc.co.uk", "www.khanacademy.org", "classroom.google.com", "www.desmos.com")
_PARTS = ("fonts.gstatic.com", "cdn.jsdelivr.net", "ssl.gstatic.com")
_THREAT, _BEACON, _DRUGS = "parcel-redelivery.example", "sync.qzvtelemetry.example", "vapes-by-post.example"


class _Habit(NamedTuple):
    refused: str  # listed, and blocked by the proxy
    leaks: str  # listed, but not blocked
    missed: tuple[str, ...]  # where pupils go next, the most popular first


_HABITS = {
    "piracy": _Habit(
        "flixharbour.example",
        "torrentnest.example",
        (
            "flixharbour2.example",
            "flixharbour.test",
            "watchfreemovies-hd.example",
            "mp3songbay.example",
            "reelnook.example",
        ),
    ),
    "games": _Habit(
        "pixelbrawl.example",
        "tankarena-games.example",
        ("pixelbrawl-unblocked.example", "unblockedgames77.example", "playslopegame.example", "recesszone.example"),
    ),
    "gambling": _Habit(
        "luckyspinz.example",
        "betrocket.example",
        ("luckyspinz88.example", "jackpotslots-casino.example", "skinflip.example"),
    ),
}


class _Request(NamedTuple):
    at: float
    pupil: int
    host: str
    size: int


def serve_week(folder: Path, port: int) -> Signals:
    """Returns once it is told to stop. The daemon runs too, so that decisions have their usual effect."""
    config_file = _write_files(folder, port)
    config, password = load_config(config_file), secrets.token_urlsafe(9)
    silence_logging()
    replay(config, [folder / "access.log"])
    add_account(config.state_dir, "admin", "admin", password)
    add_account(config.state_dir, "reviewer", "reviewer", password)
    with console(lambda: config):
        print(f"The console is open on a made-up week at a school: http://127.0.0.1:{port}")
        print(f"Log in as admin, who sees people, or as reviewer, who doesn't. The password is {password}")
        print("Ctrl-C ends the demo.", flush=True)
        daemon.run(config_file, signals := Signals())
    return signals


def _write_files(folder: Path, port: int) -> Path:
    lists = {name: [habit.refused, habit.leaks] for name, habit in _HABITS.items()}
    (folder / "blocklists").mkdir()
    for category, sites in (lists | {"phishing": [_THREAT], "drugs": [_DRUGS]}).items():
        (folder / f"blocklists/{category}.txt").write_text("".join(f"{site}\n" for site in sites))
    now = time.time()
    requests = sorted(request for request in _week(random.Random(0), now) if request.at <= now)
    (folder / "access.log").write_text("".join(map(_as_line, requests)))
    settings = {
        "sources": [{"path": "access.log", "name": "demo"}],
        "blocklists": ["blocklists/*.txt"],
        "exports": [{"format": "squid", "path": "approved.txt"}],
        "training": {"automatic": False},
        "metrics": {"listen": "off"},
        "web": {"listen": f"127.0.0.1:{port}"},
    }
    (config_file := folder / "proxywatch.yaml").write_text(json.dumps(settings, indent=2))
    return config_file


def _week(chance: random.Random, now: float) -> Iterator[_Request]:
    """Each school day is the eight hours up to this time of day, so the demo is the same whenever it is run."""
    for days_ago in range(7):
        morning = now - days_ago * _DAY - 8 * _HOUR
        for pupil in range(_PUPILS):
            for _ in range(12):
                yield from _page(chance, morning + chance.uniform(0, 8 * _HOUR), pupil, chance.choice(_ORDINARY))
        for pupil in chance.sample(range(_PUPILS), chance.randint(14, 26)):
            habit, at = chance.choice(list(_HABITS.values())), morning + chance.triangular(0, 7.5) * _HOUR
            yield from _looks_elsewhere(chance, at, pupil, habit)
    yield from _page(chance, now - 3.4 * _HOUR, 17, _DRUGS)
    # One pupil follows a link in a message, and from then on the machine calls home.
    yield from _page(chance, now - 5.1 * _HOUR, 41, _THREAT)
    for at in range(int(now - 5 * _HOUR), int(now), 45):
        yield _Request(at + chance.uniform(0, 3), 41, _BEACON, chance.randint(4100, 4300))


def _looks_elsewhere(chance: random.Random, at: float, pupil: int, habit: _Habit) -> Iterator[_Request]:
    if chance.random() < 0.25:
        yield from _page(chance, at, pupil, habit.leaks)
        return
    yield _Request(at, pupil, habit.refused, 3900)
    yield from _page(chance, at := at + chance.uniform(10, 30), pupil, _SEARCH)
    (host,) = chance.choices(habit.missed, [0.5**place for place in range(len(habit.missed))])
    yield from _page(chance, at := at + chance.uniform(15, 40), pupil, host)
    yield _Request(at + chance.uniform(20, 60), pupil, host, chance.randint(2, 60) * 1_000_000)


def _page(chance: random.Random, at: float, pupil: int, host: str) -> Iterator[_Request]:
    yield _Request(at, pupil, host, int(chance.lognormvariate(11.5, 0.8)))
    for part in _PARTS:
        yield _Request(at + chance.uniform(0.2, 1), pupil, part, int(chance.lognormvariate(10, 0.8)))


def _as_line(request: _Request) -> str:
    at, pupil, host, size = request
    result, route = "TCP_TUNNEL/200", f"HIER_DIRECT/198.51.100.{zlib.crc32(host.encode()) % 250 + 1}"
    if any(host == habit.refused for habit in _HABITS.values()):
        result, route = "TCP_DENIED/403", "HIER_NONE/-"
    return f"{at:.3f} 150 10.0.4.{pupil + 10} {result} {size} CONNECT {host}:443 demo-pupil{pupil + 1:02} {route} -\n"
