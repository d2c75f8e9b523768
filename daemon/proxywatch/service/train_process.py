"""Runs a proxywatch command as the daemon's child: it gives way to everything else, and ends when the daemon does."""

import os
import runpy
import signal
import threading
from contextlib import suppress
from pathlib import Path


def _end_with_parent() -> None:
    """The daemon holds the other end of stdin and never writes to it. The kernel closes it even after `kill -9`."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload may be sent to the whole service
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(OSError):
        os.nice(10)  # at 19 it would never finish beside a busy proxy
    with suppress(OSError):  # if memory runs out, alerting is what must go on
        Path("/proc/self/oom_score_adj").write_text("1000")
    runpy.run_module("proxywatch", run_name="__main__")
