"""How long each command takes."""

import random
import time
from pathlib import Path

from benchmarks.campuses import PROXYWATCH, SHARED, campus, logs_of
from benchmarks.speed.measure import WORK, daemon, fresh_site, lines_read, show, timed, usage

_MILLIONS = 5


def _time(config: Path, *words: object, runs: int = 3) -> None:
    cost = timed(PROXYWATCH, *words, *(() if words == ("--help",) else ("--config", config)), runs=runs)
    name = " ".join(word.name if isinstance(word, Path) else str(word) for word in words)
    show(name, f"{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB")


def _review(config: Path, known: str) -> None:
    for words in (["--help"], ["status"], ["proposals", "list"], ["explain", known], ["alerts"], ["score", known]):
        _time(config, *words)
    _time(config, "report", "--out", WORK / "report.html")
    _time(config, "export", "--format", "squid")


def on_the_campus() -> None:
    folder = campus()
    logs = logs_of(folder)
    config = fresh_site(folder, folder / "*.w3c")
    timed(PROXYWATCH, "replay", "--config", config, *logs)
    timed(PROXYWATCH, "proposals", "approve", "--min-confidence", 0.95, "--yes", "--config", config)
    _review(config, "google.com")
    _time(config, "check")
    _time(config, "parse", logs_of(SHARED / "logs/isa2004")[0])
    _time(config, "parse", logs[0])
    _time(config, "score", "--json", "--file", SHARED / "data/destinations/popular.txt")
    _time(config, "train", logs[0], "--out", WORK / "model.npz", runs=1)


def on_a_large_state() -> None:
    """Five million destinations, each a made-up name seen once, on top of the campus; and a list as long."""
    folder, chance = campus(format="squid"), random.Random(1)
    log, blocklist = WORK / "millions.log", WORK / "millions.txt"
    if not blocklist.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with log.open("w") as lines:
            for number in range(_MILLIONS * 1_000_000):
                client, host = (
                    f"10.9.{number % 199}.{number % 13}",
                    f"h{chance.getrandbits(40):x}.s{number % 499_979}.example",
                )
                request = f"TCP_TUNNEL/200 9000 CONNECT {host}:443 - HIER_DIRECT/203.0.113.{number % 250} -"
                lines.write(f"{1_788_000_000 + number / 10:.3f} 50 {client} {request}\n")
        blocklist.write_text("".join(f"x{chance.getrandbits(44):x}.example\n" for _ in range(_MILLIONS * 1_000_000)))
    config = fresh_site(folder, blocklists=[str(folder / "blocklist/*.txt"), str(blocklist)])
    cost = timed(PROXYWATCH, "replay", "--config", config, log, *logs_of(folder))
    show(f"replay of {lines_read(config):,} lines", f"{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB")
    started = time.perf_counter()
    with daemon(config) as process:
        ready = time.perf_counter() - started
        time.sleep(10)
        show("run, until ready", f"{ready:6.2f} s {usage(process).peak_megabytes:5.0f} MB")
    _review(config, "s77.example")
