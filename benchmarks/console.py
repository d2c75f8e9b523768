"""How long each page of the console takes, on a simulated campus and on the same state grown to its full retention."""

import re
import shutil
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

import requests

from benchmarks.campuses import BUILD, PROXYWATCH, campus, logs_of, need_shared, write_config
from proxywatch.base.times import DAY
from proxywatch.store.decisions import Decision, record_decisions

_DAYS, _RETENTION = 4, 88
_ADDRESS, _PASSWORD = "127.0.0.1:19478", "only for timing"
_RUNS = 7
# Each table that grows with time: the columns that are not copied, and what a copy from ?1 ms earlier has instead.
_EARLIER = {
    "alerts": {
        "number": "NULL",
        "start": "start - ?1",
        "line": """replace(line, '"time": "' || substr(json_extract(line, '$.time'), 1, 10),
            '"time": "' || date((start - ?1) / 1000, 'unixepoch'))""",
    },
    "evidence": {name: f"{name} - ?1" for name in ("trigger_start", "start", "last")},
    "triggers": {"start": "start - ?1"},
    "held": {"day": "day - ?1"},
    "malicious": {"hour": "hour - ?1"},
    "destinations": {"id": "NULL", "host": "'d' || ?1 || '.' || host", "first_seen": "first_seen - ?1"},
}


def _grow(state: Path) -> None:
    """Copies the days back in time. Every copy of a destination is a new one, which is more than a real site adds."""
    with closing(sqlite3.connect(state)) as sql, sql:
        for table, changed in _EARLIER.items():
            columns = [name for _, name, *_ in sql.execute(f"PRAGMA table_info({table})")]
            sql.executescript(f"DROP TABLE IF EXISTS days; CREATE TEMP TABLE days AS SELECT * FROM {table}")
            sql.execute(f"DELETE FROM {table}")
            for back in range(_RETENTION - _DAYS, 0, -_DAYS):
                values = ", ".join(changed.get(name, name) for name in columns)
                sql.execute(f"INSERT OR IGNORE INTO {table} SELECT {values} FROM days", (back * DAY,))
            values = ", ".join("NULL" if name == "number" else name for name in columns)
            sql.execute(f"INSERT OR IGNORE INTO {table} SELECT {values} FROM days")


def _time_pages(config: Path) -> None:
    state = config.parent / "state/state.db"
    with closing(sqlite3.connect(state)) as sql:
        sizes = (f"{sql.execute(f'SELECT count(*) FROM {table}').fetchone()[0]:,} {table}" for table in _EARLIER)
        print(f"\n{state.stat().st_size / 1e6:.0f} MB: {', '.join(sizes)}")
        busiest = "SELECT {0} FROM alerts WHERE {0} IS NOT NULL GROUP BY {0} ORDER BY count(*) DESC LIMIT 1"
        site, client = (sql.execute(busiest.format(column)).fetchone()[0] for column in ("site", "client"))
        (proposed,) = sql.execute("SELECT target FROM proposals ORDER BY confidence DESC").fetchone()
    pages = (
        *("/", "/?since=30d", "/proposals", "/proposals/bulk", "/alerts", "/alerts?since=30d&refused=1"),
        *(f"/alerts?since=30d&refused=1&who={client}", f"/site?name={site}", f"/site?name={proposed}"),
        f"/site?name={proposed}&why=1",
        *(f"/client?who={client}", f"/client?who={client}&since=30d", "/search?q=an", "/history", "/looks"),
    )
    with (
        subprocess.Popen([PROXYWATCH, "serve", "--config", config], stderr=subprocess.PIPE, text=True) as serve,
        requests.Session() as browser,
    ):
        try:
            next(line for line in serve.stderr or () if '"started"' in line)
            browser.trust_env = False
            _log_in(browser)
            for page in pages:
                times = [_milliseconds(browser, page) for _ in range(_RUNS)]
                print(f"{page:60} first {times[0]:4.0f} ms, median {statistics.median(times):4.0f} ms")
        finally:
            serve.terminate()


def _log_in(browser: requests.Session) -> None:
    token = re.findall(r'name="csrf_token" value="(.*?)"', browser.get(f"http://{_ADDRESS}/login").text)[0]
    form = {"csrf_token": token, "name": "admin", "password": _PASSWORD}
    browser.post(f"http://{_ADDRESS}/login", form, allow_redirects=False).raise_for_status()


def _milliseconds(browser: requests.Session, page: str) -> float:
    started = time.perf_counter()
    response = browser.get(f"http://{_ADDRESS}{page}", allow_redirects=False)
    if response.status_code != 200:
        raise SystemExit(f"{page} answered {response.status_code}")
    return (time.perf_counter() - started) * 1000


def main() -> None:
    need_shared()
    folder, work = campus(clients=1000, days=_DAYS, seed=5), BUILD / "console"
    shutil.rmtree(work, ignore_errors=True)
    config = write_config(work, folder / "*.w3c", folder, web={"listen": _ADDRESS})
    for words, typed in ((["replay", *logs_of(folder)], ""), (["users", "add", "admin", "--admin"], _PASSWORD)):
        subprocess.run(
            [PROXYWATCH, *words, "--config", config], input=typed, text=True, check=True, capture_output=True
        )
    _time_pages(config)
    _grow(work / "state/state.db")
    decided = (Decision(f"old{at}.example", "approved", "games", "admin", at, grounds="x" * 200) for at in range(5000))
    record_decisions(work / "state", list(decided))
    _time_pages(config)
    (work / "long.txt").write_text("".join(f"listed{number:x}.example\n" for number in range(5_000_000)))
    print("\nWith a blocklist of five million:", end="")
    lists = [str(folder / "blocklist/*.txt"), "long.txt"]
    write_config(work, folder / "*.w3c", folder, web={"listen": _ADDRESS}, blocklists=lists)
    _time_pages(config)


if __name__ == "__main__":
    main()
