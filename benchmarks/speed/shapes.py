"""Processor time for each line of unusual traffic, against the campus's, at two sizes."""

import gzip
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.campuses import PROXYWATCH, SHARED, campus, logs_of
from benchmarks.speed.measure import WORK, forget, fresh_site, lines_read, show, timed

LINES = 1_000_000
_MIDNIGHT = 1_788_825_600
_LISTS = {"games": ["listed.example", *(f"game{n}.example" for n in range(5000))], "malware": ["c2.example"]}
_FIELDS = (
    "c-ip cs-username c-agent date time s-svcname s-computername cs-referred r-host r-ip r-port time-taken sc-bytes "
    "cs-bytes cs-protocol s-operation cs-uri cs-mime-type sc-status rule action UrlDestHost"
)

_n = pl.col("n")


def _drawn(count: int, seed: int) -> pl.Expr:
    return (_n.hash(seed) % count).cast(pl.Int64)


def _one_of(pattern: str, count: int, seed: int = 0) -> pl.Expr:
    return pl.format(pattern, _drawn(count, seed))


def _lines(count: int, at: pl.Expr, machine: pl.Expr, host: pl.Expr, **more: pl.Expr | int | bool) -> pl.DataFrame:
    """Tunnels, as the campus's TMG writes them. `at` is in seconds."""
    values = {"user": pl.format("CAMPUS\\user{}", machine), "refused": False, "size": 30_000, "sent": 900} | more
    rows = pl.DataFrame({"n": np.arange(count)}).select(at=at, machine=machine, host=host, **values).sort("at")
    time = pl.from_epoch(pl.col("at").cast(pl.Int64) + _MIDNIGHT)
    verdict = pl.when("refused").then(pl.lit("12202\tBlocked\tDenied")).otherwise(pl.lit("0\tInternet\tAllowed"))
    layout = (
        "10.1.{}.{}\t{}\tMozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/124.0.0.0 "
        "Safari/537.36\t{}\tw3proxy\tTMG01\t-\t-\t203.0.113.9\t443\t120\t{}\t{}\tSSL-tunnel\t-\t{}:443\t-\t{}\t{}"
    )
    machine, stamp = pl.col("machine"), time.dt.strftime("%Y-%m-%d\t%H:%M:%S")
    return rows.select(
        pl.format(layout, machine // 250, machine % 250, "user", stamp, "sent", "size", "host", verdict, "host")
    )


def _agents(count: int, host: pl.Expr, **more: pl.Expr | int | bool) -> pl.DataFrame:
    """2,500 machines, each every 30 seconds."""
    return _lines(count, _n * 30 / 2500, _n % 2500, host, size=900, **more)


def _among_browsing(count: int, per_day: int, listed: pl.Expr) -> pl.DataFrame:
    """A million lines a day, in pages of ten requests."""
    page = (_n // 10).hash(1)
    ordinary = pl.format("www.site{}.example", (_drawn(3000, 2) ** 2 // 3000))
    host = pl.when((_n % 10 == 0) & (page // 2500 % 100_000 < per_day)).then(listed).otherwise(ordinary)
    return _lines(count, _n // 10 * 0.864, (page % 2500).cast(pl.Int64), host)


def _real_browsing(count: int) -> pl.DataFrame:
    with gzip.open(SHARED / "browsing/visits.tsv.gz") as file:
        visits = pl.read_csv(file.read(), separator="\t", has_header=False).head(count * 7 // 10)
    at, user, host = map(pl.lit, visits)
    return _lines(len(visits), at - at.max(), user, host)


SHAPES: dict[str, Callable[[int], pl.DataFrame]] = {
    "agents that retry a listed host": partial(_agents, host=pl.lit("listed.example"), refused=True),
    "agents that reach a listed threat": partial(_agents, host=pl.lit("c2.example")),
    "agents that each call their own host": partial(_agents, host=pl.format("agent{}.example", _n % 2500)),
    "3,000 users behind one address, on a listed site": lambda count: _lines(
        count, _n / 100, _n * 0, pl.lit("listed.example"), user=_one_of("CAMPUS\\user{}", 3000)
    ),
    "nothing but refusals": lambda count: _lines(
        count, _n / 100, _drawn(2500, 1), _one_of("refused{}.example", 2000), refused=True
    ),
    "50,000 listed hits a day": partial(_among_browsing, per_day=50_000, listed=_one_of("game{}.example", 5000)),
    "large uploads": lambda count: _lines(count, _n / 100, _drawn(2500, 1), pl.lit("www.dropbox.com"), sent=400_000),
    "a new name on every line": lambda count: _lines(
        count, _n / 100, _n * 0, pl.format("n{}x.example", _n.hash() % 10**12)
    ),
    "a sweep of bare addresses, each new": lambda count: _lines(
        count, _n / 100, _n % 5, pl.format("45.{}.{}.{}", _n // 62_500, _n // 250 % 250, _n % 250 + 1)
    ),
    "a new host of one site on every line": lambda count: _lines(
        count, _n / 100, _drawn(2500, 1), pl.format("r{}.googlevideo.com", _n.hash() % 10**12)
    ),
    "60,000 guests who each make a few requests": lambda count: _lines(
        count, _n / 100, _n // 17, _one_of("www.site{}.example", 300)
    ),
    "everyone in a follow-up window": lambda count: _lines(
        count,
        _n / 100,
        _drawn(2500, 1),
        pl.when(_drawn(50, 3) == 0).then(_one_of("game{}.example", 5000)).otherwise(_one_of("site{}.example", 20_000)),
        refused=_drawn(50, 3) == 0,
    ),
    "a class that streams video": lambda count: _lines(
        count, _n / 60, _drawn(30, 1), _one_of("r{}.googlevideo.com", 20), size=2_000_000
    ),
    "a line a minute": lambda count: _lines(
        count, (_n - count) * 60, _drawn(20, 1), _one_of("www.site{}.example", 3000)
    ),
    "the real browsing trace": _real_browsing,
}


def write_log(shape: str, count: int) -> Path:
    if not (log := WORK / "shapes" / f"{shape}-{count}.w3c").exists():
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as out:
            out.write("#Fields: " + _FIELDS.replace(" ", "\t") + "\n")
            out.write(SHAPES[shape](count).to_series().str.join("\n").item() + "\n")
    return log


def site_with_lists() -> Path:
    config = fresh_site(campus(), blocklists=[str(campus() / "blocklist/*.txt"), "*.txt"])
    for category, entries in _LISTS.items():
        config.with_name(f"{category}.txt").write_text("\n".join(entries))
    return config


def _cost(config: Path, logs: list[Path]) -> tuple[float, int, float]:
    """Returns the processor's seconds, the lines and the peak of memory."""
    forget(config)
    before = sum(os.times()[2:4])
    megabytes = timed(PROXYWATCH, "replay", "--config", config, *logs).megabytes
    return sum(os.times()[2:4]) - before, lines_read(config), megabytes


def shapes() -> None:
    config = site_with_lists()
    seconds, lines, _ = min(_cost(config, logs_of(campus())) for _ in range(3))
    show("the campus", f"{(usual := seconds / lines) * 1e6:5.1f} µs a line")
    seconds, lines, megabytes = _cost(config, logs_of(campus(nat=4)))
    show("the campus behind four addresses", f"{seconds / lines / usual:5.1f} times, {megabytes:4.0f} MB")
    for shape in SHAPES:
        tenth, (seconds, lines, megabytes) = (_cost(config, [write_log(shape, size)]) for size in (LINES // 10, LINES))
        growth = f"{seconds / tenth[0]:4.1f} times the cost of a tenth"
        show(shape, f"{seconds / lines / usual:5.1f} times, {megabytes:4.0f} MB, {growth}")
