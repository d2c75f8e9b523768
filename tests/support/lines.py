"""Log lines for tests. Times are seconds after 2026-09-08 00:00 UTC."""

import gzip
import time
from pathlib import Path

import pytest

MIDNIGHT = 1_788_825_600
HEADER = (
    "#Software: Microsoft Forefront Threat Management Gateway\n"
    "#Fields: c-ip\tcs-username\tc-agent\tdate\ttime\tcs-referred\tr-ip\tr-port\ttime-taken\tsc-bytes\tcs-bytes\t"
    "cs-protocol\ts-operation\tcs-uri\tcs-mime-type\tsc-status\taction\n"
)
SHARED = Path(__file__).parents[3] / "shared"
needs_real_logs = pytest.mark.skipif(not SHARED.is_dir(), reason="the real logs in ../shared are absent")


def tmg(
    at,
    host,
    client="10.0.0.7",
    user="anonymous",
    *,
    ip="203.0.113.9",
    denied=False,
    referer=None,
    path="/",
    mime="text/html",
    size=20_000,
    upload=400,
    seconds=0,
    tunnel=False,
    agent="Mozilla/5.0",
):
    """A request that starts at `at` and is logged `seconds` later."""
    stamp = time.strftime("%Y-%m-%d\t%H:%M:%S", time.gmtime(MIDNIGHT + at + seconds))
    what = f"443\t{seconds * 1000}\t{upload}\t{size}\tSSL-tunnel\t-\t{host}:443\t-"
    if not tunnel:
        what = f"80\t{seconds * 1000}\t{upload}\t{size}\thttp\tGET\thttp://{host}{path}\t{'-' if denied else mime}"
    verdict = "12202\tDenied" if denied else "200\tAllowed"
    came_from = f"http://{referer}/" if referer else "-"
    return f"{client}\t{user}\t{agent}\t{stamp}\t{came_from}\t{'10.0.0.1' if denied else ip}\t{what}\t{verdict}\n"


def squid(at, host, client="10.0.0.7"):
    result = f"TCP_MISS/200 5120 GET http://{host}/ - HIER_DIRECT/203.0.113.9 text/html"
    return f"{MIDNIGHT + at:.3f}      0 {client} {result}\n"


def append(path, text):
    with Path(path).open("ab") as log:
        log.write(text if isinstance(text, bytes) else text.encode())


def compress(path):
    """Does what gzip does: writes PATH.gz, then deletes PATH."""
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()


def later(at, count=9):
    """Someone else's lines, enough of them to move the log's clock to this time."""
    return [tmg(at + second, "news.example", "10.0.99.1") for second in range(count)]
