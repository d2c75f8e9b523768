"""Runs the command line so that no ordinary mishap ends in a traceback."""

import gc
import os
import sys

from proxywatch.cli.tuning import tune_process
from proxywatch.errors import ProxywatchError

_INTERRUPTED = 130


def main() -> None:
    tune_process()
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except ProxywatchError as error:
        print(f"proxywatch: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print("proxywatch", *filter(None, (error.filename, error.strerror or error)), sep=": ", file=sys.stderr)
        # Python would try once more to write what is left, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)


def _run() -> None:
    from proxywatch.cli.app import app  # slow enough for Ctrl-C to land in it

    try:
        app(prog_name="proxywatch")
    finally:
        gc.freeze()  # or the exit spends a tenth of a second collecting
        print(end="", flush=True)
