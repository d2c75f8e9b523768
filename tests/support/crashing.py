"""Runs proxywatch, and kills it with SIGKILL at one moment of its Nth delivery of alerts.

Usage: python -m tests.support.crashing MOMENT N [proxywatch's arguments]
"""

import os
import signal
import sys

from proxywatch.cli.main import main
from proxywatch.store import alert_log

MOMENTS = ("before the append", "mid-line", "after the append")


def aim(moment, deliveries):
    append_once = alert_log.append_once

    def append_or_die(path, lines):
        nonlocal deliveries
        deliveries -= 1
        if deliveries > 0:
            return append_once(path, lines)
        if moment != "before the append":
            append_once(path, lines)
        if moment == "mid-line":
            os.truncate(path, path.stat().st_size - len(lines) // 2)
        return os.kill(os.getpid(), signal.SIGKILL)

    alert_log.append_once = append_or_die


def command(moment, deliveries=1):
    return [sys.executable, __file__, moment, str(deliveries)]


if __name__ == "__main__":
    aim(sys.argv.pop(1), int(sys.argv.pop(1)))
    main()
