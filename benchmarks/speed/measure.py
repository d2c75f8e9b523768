"""Runs whole processes under a stopwatch."""

import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.campuses import BUILD, PROXYWATCH, logs_of, write_config
from tests.support.deployment import free_port

WORK = BUILD / "speed"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def timed(*command: object, runs: int = 1, before: Callable[[], None] = lambda: None, typed: str = "") -> Cost:
    """Returns the median time and the highest peak of memory."""
    costs = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        # A child's peak starts from its parent's at the fork, so a small process stands in between.
        result = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *map(str, command)],
            input=typed,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if result.returncode:
            raise RuntimeError(result.stderr)
        costs.append(Cost(time.perf_counter() - started, int(result.stderr.split()[-1]) / 1024))
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def show(what: str, figure: str) -> None:
    print(f"  {what:52}{figure}", flush=True)


@cache
def _model(campus: Path) -> Path:
    folder = WORK / f"model-{campus.name}-{os.getpid()}"
    shutil.rmtree(folder, ignore_errors=True)
    timed(PROXYWATCH, "train", "--config", write_config(folder, logs_of(campus)[0], campus))
    return folder / "model.npz"


def fresh_site(campus: Path, source: Path | None = None, name: str = "site", **settings: object) -> Path:
    """Returns a config with no state, and a model trained on the campus's first day."""
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "logs").mkdir(parents=True)
    settings |= {part: {"listen": f"127.0.0.1:{free_port()}"} for part in ("metrics", "web")}
    return write_config(folder, source or folder / "logs/*", campus, model=str(_model(campus)), **settings)


def forget(config: Path) -> None:
    shutil.rmtree(config.with_name("state"), ignore_errors=True)
    config.with_name("alerts.jsonl").unlink(missing_ok=True)


def lines_read(config: Path) -> int:
    with closing(sqlite3.connect(f"file:{config.with_name('state')}/state.db?mode=ro", uri=True)) as sql:
        return int((sql.execute("SELECT value FROM counts WHERE name = 'lines_read'").fetchone() or [0])[0])


class Usage(NamedTuple):
    cpu_seconds: float
    megabytes: float
    peak_megabytes: float
    descriptors: int
    threads: int


def usage(process: subprocess.Popen[bytes]) -> Usage:
    proc = Path(f"/proc/{process.pid}")
    ticks = sum(map(int, (proc / "stat").read_text().split()[13:15]))
    status = {line.split()[0]: line.split()[1:] for line in (proc / "status").read_text().splitlines()}
    now, peak, threads = (int(status[key][0]) for key in ("VmRSS:", "VmHWM:", "Threads:"))
    descriptors = len(list((proc / "fd").iterdir()))
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), now / 1024, peak / 1024, descriptors, threads)


@contextmanager
def daemon(config: Path, command: str = "run") -> Iterator[subprocess.Popen[bytes]]:
    """Enters once the daemon says that it has started."""
    log = config.with_name(f"{command}.log")
    with log.open("w") as stderr, subprocess.Popen([PROXYWATCH, command, "--config", config], stderr=stderr) as process:
        try:
            while '"started"' not in log.read_text():
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.01)
            yield process
        finally:
            process.terminate()
