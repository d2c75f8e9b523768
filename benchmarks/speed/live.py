"""The daemon on a log that is being written."""

import json
import signal
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks.campuses import campus, logs_of
from benchmarks.speed.measure import daemon, fresh_site, show, usage

_TICK = 0.01


class Proxy:
    """Writes the campus's requests at a set rate, stamped with the present, and times marked ones to their alerts."""

    def __init__(self, config: Path) -> None:
        self.log = config.with_name("logs") / "access.log"
        self.delays: list[float] = []
        self._alert_log = config.with_name("alerts.jsonl")
        self._alerts_read = 0
        self._lines = self._campus_lines()
        self._listed = (campus(format="squid") / "blocklist/piracy.txt").read_text().split()[0]
        self._marks = (f"172.16.{number // 250}.{number % 250}" for number in count())
        self._awaited: dict[str, float] = {}

    @staticmethod
    def _campus_lines() -> Iterator[str]:
        while True:
            for log in logs_of(campus(format="squid")):
                with log.open() as lines:
                    yield from (line.partition(" ")[2] for line in lines)

    def write(self, seconds: float, rate: float, mark_every: float) -> None:
        started, written, next_mark = time.monotonic(), 0, 0.0
        while (elapsed := time.monotonic() - started) < seconds:
            lines = list(islice(self._lines, int(elapsed * rate) - written))
            written += len(lines)
            if elapsed >= next_mark:
                next_mark, client = next_mark + mark_every, next(self._marks)
                lines.append(
                    f"0 {client} TCP_MISS/200 50000 GET http://{self._listed}/ - HIER_DIRECT/192.0.2.1 text/html\n"
                )
                self._awaited[client] = time.monotonic()
            if lines:
                with self.log.open("a") as log:
                    log.writelines(f"{time.time():.3f} {line}" for line in lines)
            time.sleep(_TICK)
            self._collect()

    def _collect(self) -> None:
        with self._alert_log.open("rb") as alerts:
            alerts.seek(self._alerts_read)
            for line in alerts.read().split(b"\n")[:-1]:
                self._alerts_read += len(line) + 1
                if written_at := self._awaited.pop(json.loads(line)["client"], None):
                    self.delays.append(time.monotonic() - written_at)

    def finish(self) -> list[float]:
        deadline = time.monotonic() + 10
        while self._awaited and time.monotonic() < deadline:
            time.sleep(_TICK)
            self._collect()
        if self._awaited:
            raise RuntimeError(f"{len(self._awaited)} marked lines never alerted")
        return self.delays


def latency() -> None:
    for name, rate, mark_every in (
        ("a quiet log", 0, 1.013),
        ("300 lines/s", 300, 0.113),
        ("2,000 lines/s", 2000, 0.113),
    ):
        config = fresh_site(campus(format="squid"))
        with daemon(config) as process:
            proxy, before = Proxy(config), usage(process)
            proxy.write(60, rate, mark_every)
            share = (usage(process).cpu_seconds - before.cpu_seconds) / 60
            delays = proxy.finish()
        worst = quantiles(delays, n=100, method="inclusive")[-1]
        show(
            f"line to alert, {name}", f"median {median(delays):.2f} s, 99% within {worst:.2f} s; {share:.1%} of a core"
        )


def idle() -> None:
    config = fresh_site(campus(format="squid"))
    with logs_of(campus(format="squid"))[0].open() as lines:
        for number in range(1000):
            (config.with_name("logs") / f"access.log.{number}").write_text("".join(islice(lines, 50)))
    with daemon(config) as process:
        before = usage(process)
        while time.sleep(2) or usage(process).cpu_seconds - before.cpu_seconds > 0.2:
            before = usage(process)
        before = usage(process)
        time.sleep(30)
        show("idle, with 1,000 old files", f"{(usage(process).cpu_seconds - before.cpu_seconds) / 30:.2%} of a core")


def soak() -> None:
    config = fresh_site(campus(format="squid"), name="soak")
    with daemon(config) as process:
        proxy = Proxy(config)
        for period in range(1, 61):
            proxy.write(20, 2000, 1)
            proxy.log.rename(f"{proxy.log}.{period}")
            Path(f"{proxy.log}.{period - 3}").unlink(missing_ok=True)
            process.send_signal(signal.SIGHUP)
            if period % 6 == 0:
                now = usage(process)
                show(
                    f"minute {period // 3}",
                    f"{now.megabytes:.0f} MB, {now.descriptors} descriptors, {now.threads} threads",
                )
        show("marked lines that alerted", f"{len(proxy.finish())}, all of them")
