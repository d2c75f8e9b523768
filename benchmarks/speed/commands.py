"""How long each command and notification takes."""

import json
import random
import time
from pathlib import Path

from benchmarks.campuses import PROXYWATCH, SHARED, campus, logs_of
from benchmarks.speed.measure import WORK, daemon, fresh_site, lines_read, show, timed, usage
from proxywatch.config.load import load_config
from proxywatch.store.alerts import last_alert_number
from proxywatch.store.deliveries import Delivery, save_deliveries
from proxywatch.store.state import reading
from tests.support.deployment import eventually
from tests.support.receivers import Webhook

_MILLIONS = 5


def _time(config: Path, *words: object, runs: int = 3, typed: str = "") -> None:
    cost = timed(PROXYWATCH, *words, *(() if words == ("--help",) else ("--config", config)), runs=runs, typed=typed)
    name = " ".join(word.name if isinstance(word, Path) else str(word) for word in words)
    show(name, f"{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB")


def _review(config: Path, known: str) -> None:
    for words in (["--help"], ["status"], ["proposals", "list"], ["explain", known], ["alerts"], ["score", known]):
        _time(config, *words)
    _time(config, "report", "--out", WORK / "report.html")
    _time(config, "export", "--format", "squid")
    with reading(config.with_name("state")) as state:
        (client,) = state.sql.execute("SELECT client FROM alerts GROUP BY 1 ORDER BY count(*) DESC").fetchone()
    _time(config, "digest")
    _time(config, "client", client)
    _time(config, "users", "add", "admin", "--admin", runs=1, typed="only for timing")
    _time(config, "users", "list")
    _time(config, "users", "looks")
    _time(config, "allow", known, runs=1)
    _notifications(config)
    _time(config, "forget", client, "--yes", runs=1)


def _notifications(site: Path) -> None:
    """They go to a webhook on loopback, from a config that follows a new log with the same state."""
    settings, log = json.loads(site.read_text()), site.with_name("logs") / "access.log"
    site.with_name("malware.txt").write_text("c2.example\n")
    log.touch()
    with Webhook() as hook:
        settings |= {"sources": [{"path": str(log)}], "notify": [{"url": hook.url}]}
        settings["blocklists"].append("malware.txt")
        (config := site.with_name("notifying.yaml")).write_text(json.dumps(settings))
        _time(config, "notify", "test")
        with reading(state_dir := site.with_name("state")) as state:
            now, number = state.note("log_time") / 1000, last_alert_number(state)
        save_deliveries(state_dir, {load_config(config).notify[0].key: Delivery(number, time.time() - 86_400)})

        def wait_for(title: str, what: str, started: float) -> None:
            eventually(lambda: any(title in message["title"] for message in hook.taken), 120)
            show(what, f"{time.perf_counter() - started:6.2f} s")

        line = f"{now:.3f} 9 10.0.0.1 TCP_TUNNEL/200 900 CONNECT c2.example:443 - HIER_DIRECT/192.0.2.1 -\n"
        with daemon(config):
            started = time.perf_counter()
            with daemon(config, "serve"):
                wait_for("digest", "from starting `serve` to a digest that is due", started)
                log.write_text(line)
                wait_for("urgent alert", "from a line to its urgent notification", time.perf_counter())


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
