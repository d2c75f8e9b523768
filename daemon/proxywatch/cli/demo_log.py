"""Writes a day of ordinary browsing as a TMG log, with the story from Om and Sarkar's paper somewhere in it."""

import random
import time
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from proxywatch.base.times import SECOND

REFUSED_SITE = "mp3fine.com"
_MIDNIGHT = 1_166_054_400  # 14 December 2006, the day of the paper's log
_CLIENTS = 120
# Each of these is refused at another time, and finds the same two sites.
_PUPILS = (36, 12, 71, 94, 55, 103)
_PROXY = "10.0.0.1"
_STORY_ADDRESSES = {
    "203.0.113.51": "203.0.113.51",
    "www.bollyexpress.com": "208.101.17.60",
    "www.maxalbums.com": "64.246.28.216",
}

_SEARCH = "www.google.com"
_POPULAR = (_SEARCH, "en.wikipedia.org", "mail.yahoo.com", "news.bbc.co.uk", "www.cricinfo.com", "www.rediff.com")
_PARTS = ("www.google-analytics.com", "img.pagecache.example", "static.webfonts.example", "count.visitors.example")
_REFUSED_ADVERTS = "ads.bannerfarm.example"
_PLACES = ("valley", "harbour", "eastern", "central", "riverside", "national", "hillside", "northern", "metro", "royal")
_TRADES = ("library", "college", "bank", "times", "railway", "museum", "hospital", "careers", "weather", "books")

_FIELDS = (
    "c-ip cs-username c-agent date time cs-referred r-ip r-port time-taken sc-bytes cs-bytes cs-protocol "
    "s-operation cs-uri cs-mime-type sc-status action"
)


class _Request(NamedTuple):
    start: float
    client: int
    host: str
    path: str = "/"
    kind: str = "text/html"
    size: int = 24_000
    referer: str | None = None
    seconds: float = 0.2


def make_log() -> str:
    chance = random.Random(0)
    requests = [request for client in range(_CLIENTS) for request in _browse(chance, client)]
    for place, client in enumerate(_PUPILS):
        requests += _story(chance, _MIDNIGHT + 14 * 3600 + 7 * 60 + 10 + place * 70 * 60, client)
    requests += _infection(chance, _MIDNIGHT + 9 * 3600 + 31 * 60, client=57)
    requests.sort(key=lambda request: request.start + request.seconds)
    header = "#Software: Microsoft Forefront Threat Management Gateway\n#Fields: " + _FIELDS.replace(" ", "\t") + "\n"
    return header + "".join(map(_as_line, requests))


def _browse(chance: random.Random, client: int) -> Iterator[_Request]:
    for _ in range(chance.randint(2, 5)):
        at = _MIDNIGHT + chance.uniform(7, 22) * 3600
        for _ in range(chance.randint(5, 25)):
            at += chance.uniform(10, 150)
            rare = f"www.{chance.choice(_PLACES)}{chance.choice(_TRADES)}.example"
            yield from _open_page(chance, at, client, chance.choice(_POPULAR) if chance.random() < 0.75 else rare)


def _open_page(
    chance: random.Random, at: float, client: int, host: str, referer: str | None = None
) -> Iterator[_Request]:
    yield _Request(at, client, host, size=int(chance.lognormvariate(10, 0.8)), referer=referer)
    for part in (host, host, *chance.sample((*_PARTS, _REFUSED_ADVERTS), 3)):
        path, size = f"/parts/{chance.randrange(500)}.gif", int(chance.lognormvariate(8.5, 1))
        yield _Request(at + chance.uniform(1, 2), client, part, path, "image/gif", size, host)


def _story(chance: random.Random, at: float, client: int) -> Iterator[_Request]:
    yield _Request(at, client, f"www.{REFUSED_SITE}")
    for wait, host in ((25, "www.bollyexpress.com"), (200, "www.maxalbums.com")):
        yield from _open_page(chance, at + wait, client, _SEARCH)
        yield from _open_page(chance, at + wait + 20, client, host, _SEARCH)
        size = chance.randint(4_000_000, 7_000_000)
        yield _Request(at + wait + 70, client, host, "/songs/1.mp3", "audio/mpeg", size, host, seconds=40)
    yield from _open_page(chance, at + 600, client, "news.bbc.co.uk")


def _infection(chance: random.Random, at: float, client: int) -> Iterator[_Request]:
    while (at := at + chance.uniform(40, 50)) < _MIDNIGHT + 17 * 3600:
        yield _Request(at, client, "203.0.113.51", "/gate", "text/plain", size=310)


def _as_line(request: _Request) -> str:
    refused = request.host in (f"www.{REFUSED_SITE}", _REFUSED_ADVERTS)
    address = _STORY_ADDRESSES.get(request.host, f"198.51.100.{zlib.crc32(request.host.encode()) % 250 + 1}")
    values = (
        f"10.0.4.{request.client + 1}",
        f"COLLEGE\\user{request.client + 1}",
        "Mozilla/4.0 (compatible; MSIE 7.0; Windows NT 5.1)",
        time.strftime("%Y-%m-%d\t%H:%M:%S", time.gmtime(request.start + request.seconds)),
        f"http://{request.referer}/" if request.referer else "-",
        _PROXY if refused else address,
        80,
        round(request.seconds * SECOND),
        420,
        4200 if refused else request.size,
        "http\tGET",
        f"http://{request.host}{request.path}",
        "-\t12202\tDenied" if refused else f"{request.kind}\t200\tAllowed",
    )
    return "\t".join(map(str, values)) + "\n"
