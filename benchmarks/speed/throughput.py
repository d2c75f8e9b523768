"""Lines a second: against the peers, in each format, and as the work grows."""

import bz2
import gzip
import json
import lzma
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.campuses import PROXYWATCH, SHARED, campus, logs_of
from benchmarks.speed.measure import WORK, daemon, forget, fresh_site, lines_read, show, timed
from proxywatch.tail.compression import zstd

_ROUNDS = 5
_GOACCESS_FORMAT = r"%h\t%e\t%u\t%d\t%t\t%^\t%^\t%R\t%^\t%^\t%^\t%L\t%^\t%b\t%^\t%^\t%U\t%^\t%s\t%^"


def _replay(name: str, folder: Path, logs: list[Path], runs: int = 1) -> None:
    config = fresh_site(folder)
    cost = timed(PROXYWATCH, "replay", "--config", config, *logs, runs=runs, before=partial(forget, config))
    lines = lines_read(config)
    show(name, f"{cost.seconds:6.2f} s {lines / cost.seconds:9,.0f} lines/s {cost.megabytes:5.0f} MB")


def peers() -> None:
    """They take turns, so that a busy spell of the machine falls on all of them."""
    folder = campus()
    logs = logs_of(folder)
    installed = _installed_peers(folder)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(_ROUNDS):
        config = fresh_site(folder)
        times["proxywatch replay"].append(timed(PROXYWATCH, "replay", "--config", config, *logs).seconds)
        times["proxywatch run, catching up"].append(_catch_up(folder, lines_read(config)))
        for peer, arguments in installed.items():
            times[peer].append(timed(peer, *arguments).seconds)
    for name, seconds in times.items():
        ratio = median(seconds) / median(times["proxywatch replay"])
        show(name, f"{median(seconds):6.2f} s ({min(seconds):.2f} to {max(seconds):.2f}), {ratio:.2f} times replay's")


def _installed_peers(folder: Path) -> dict[str, list[object]]:
    commands: dict[str, list[object]] = {
        "mtail": [
            *("--one_shot", "--one_shot_format=prometheus", "--logtostderr", "--address=127.0.0.1", "--port=0"),
            *("--progs", SHARED / "bench/mtail", "--logs", folder / "*.w3c"),
        ],
        "goaccess": [
            *("--no-global-config", "--no-progress", "--no-strict-status", f"--log-format={_GOACCESS_FORMAT}"),
            *("--date-format=%Y-%m-%d", "--time-format=%H:%M:%S", "-o", WORK / "goaccess.json", *logs_of(folder)),
        ],
    }
    for peer in list(commands):
        if not shutil.which(peer):
            show(peer, "skipped: not installed")
            del commands[peer]
    return commands


def _catch_up(folder: Path, lines: int) -> float:
    config = fresh_site(folder)
    config.with_name("logs").joinpath(logs_of(folder)[0].name).touch()
    with daemon(config):
        pass  # what comes to a source once it has been seen is no history
    config.with_name("logs").joinpath(logs_of(folder)[0].name).unlink()
    for log in logs_of(folder):
        (config.with_name("logs") / log.name).symlink_to(log)
    started = time.perf_counter()
    with daemon(config):
        while lines_read(config) < lines:
            time.sleep(0.05)
        return time.perf_counter() - started


def _as_isa_native(line: str) -> str:
    client, user, agent, date, clock, *middle, method, url, mime, status, rule, action, _ = line.split("\t")
    day = f"{int(date[5:7])}/{int(date[8:])}/{date[:4]}"
    fields = client, user, agent, "Y", day, clock, *middle, "TCP", method, url, mime, "Inet", status, "0x0", rule
    return ", ".join([*fields, "-", "Internal", "External", "0x0", action]) + "\n"


def _as_combined(line: str) -> str:
    stamp, _, client, result, size, method, url, user, peer, _ = line.split()
    when = datetime.fromtimestamp(float(stamp), UTC).strftime("%d/%b/%Y:%H:%M:%S +0000")
    code, status = result.split("/")
    request = f'"{method} {url} HTTP/1.1" {status} {size} "-" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Firefox/128.0"'
    return f"{client} - {user} [{when}] {request} {code}:{peer.partition('/')[0]}\n"


def _rewritten(name: str, folder: Path, rewrite: Callable[[str], str]) -> list[Path]:
    (target := WORK / name).mkdir(parents=True, exist_ok=True)
    for log in logs_of(folder):
        if not (target / log.name).exists():
            with log.open() as lines:
                (target / log.name).write_text("".join(rewrite(line) for line in lines if line[0] != "#"))
    return logs_of(target)


def _as_recommended(line: str) -> str:
    host = line.split()[6].split("//")[-1].split("/")[0].split(":")[0]
    return f'{line.rstrip()} 412 "-" "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Firefox/128.0" {host} - - -\n'


def _in_docker(line: str) -> str:
    return json.dumps({"log": line, "stream": "stdout", "time": "2026-09-08T07:01:41.500000000Z"}) + "\n"


def _in_the_journal(line: str) -> str:
    return json.dumps({"_PID": "812", "_COMM": "squid", "MESSAGE": line.rstrip(), "PRIORITY": "6"}) + "\n"


_SQUID_FORMS: dict[str, Callable[[str], str]] = {
    "native, through syslog": "Sep  8 07:01:41 gate squid[8]: ".__add__,
    "native, through Compose": "squid-1  | ".__add__,
    "native, in Docker's JSON": _in_docker,
    "native, in the journal's JSON": _in_the_journal,
    "native, with SNI and bump mode": lambda line: f"{line.rstrip()} - none\n",
    "recommended": _as_recommended,
    "combined": _as_combined,
    "on OPNsense": lambda line: _as_combined(line).replace(" - ", " - 02:00:5e:10:00:01 ", 1),
}
_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": partial(gzip.compress, compresslevel=6),
    "bzip2": bz2.compress,
    "xz": partial(lzma.compress, preset=1),
    "zstd": zstd.compress,
}


def _packed(compression: str, log: Path) -> Path:
    if not (packed := WORK / f"{log.name}.{compression}").exists():
        packed.write_bytes(_PACKERS[compression](log.read_bytes()))
    return packed


def _real_logs_repeated() -> list[Path]:
    """Each copy gets a date of its own, or it would be known as a copy."""
    if not (log := WORK / "real.w3c").exists():
        real = b"".join(path.read_bytes() for path in logs_of(SHARED / "logs/tmg2010"))
        with log.open("wb") as out:
            for copy in range(100):
                out.write(real.replace(b"2012-09-17", f"2012-{1 + copy // 25:02}-{1 + copy % 25:02}".encode()))
    return [log]


def formats() -> None:
    tmg, squid = campus(), campus(format="squid")
    _replay("W3C", tmg, logs_of(tmg))
    for compression in _PACKERS:
        _replay(f"W3C, in {compression}", tmg, [_packed(compression, log) for log in logs_of(tmg)])
    _replay("ISA native", tmg, _rewritten("isa-native", tmg, _as_isa_native))
    _replay("Squid native", squid, logs_of(squid))
    for form, rewrite in _SQUID_FORMS.items():
        _replay(f"Squid {form}", squid, _rewritten("-".join(re.findall(r"\w+", form)), squid, rewrite))
    _replay("the real TMG logs", tmg, logs_of(SHARED / "logs/tmg2010"))
    _replay("the real TMG logs, 100 times over", tmg, _real_logs_repeated())


def growth() -> None:
    for name, folder in {
        "3 days, 400 clients": campus(),
        "30 days": campus(days=30),
        "4,000 clients": campus(clients=4000),
    }.items():
        _replay(name, folder, logs_of(folder))
        if arguments := _installed_peers(folder).get("mtail"):
            show("  mtail", f"{timed('mtail', *arguments).seconds:6.2f} s")
