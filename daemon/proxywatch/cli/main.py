"""Runs the command line so that no ordinary mishap ends in a traceback."""

import gc
import os
import sys

from proxywatch.base.errors import ProxywatchError

_INTERRUPTED = 130


def main() -> None:
    _tune_process()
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
    from proxywatch.cli.app import app_for  # slow enough for Ctrl-C to land in it

    try:
        app = app_for(sys.argv[1:]) if sys.argv[1:] else app_for()  # shell completion passes no words
        app(prog_name="proxywatch")
    finally:
        gc.freeze()  # or the exit spends a tenth of a second collecting
        print(end="", flush=True)


def _tune_process() -> None:
    """These settings must be made before NumPy and polars load."""
    # The matrices are small, and idle BLAS threads spin on cores that polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The threads are our own, one parsing and one judging. A pool under each costs more in hand-overs than it gains.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # Each batch frees what the next one needs. Handing that back to the kernel in between costs a third of the time.
    os.environ.setdefault(
        "_RJEM_MALLOC_CONF", "dirty_decay_ms:3000,oversize_threshold:0,narenas:1,lg_extent_max_active_fit:20"
    )
    # Imports and batches make many objects and few cycles.
    gc.set_threshold(500_000)
    # The thread that parses needs the interpreter often and briefly, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
