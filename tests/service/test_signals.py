import subprocess
import sys

ENDLESS_WORK = """
import signal, time
from proxywatch.service.signals import Signals

Signals().defer()
signal.raise_signal(signal.SIGTERM)
print("still working", flush=True)
time.sleep(3600)
"""


def test_work_that_outlasts_a_stop_is_abandoned():
    result = subprocess.run([sys.executable, "-c", ENDLESS_WORK], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (0, "still working\n")
