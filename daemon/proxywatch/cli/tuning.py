"""Process-wide settings that must be made before NumPy and polars load."""

import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # The matrices are small, and idle BLAS threads spin on cores that polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The threads are our own, one parsing and one judging. A pool under each costs more in hand-overs than it gains.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # Each batch frees what the next one needs. Handing that back to the kernel in between costs a third of the time.
    os.environ.setdefault(
        "_RJEM_MALLOC_CONF", "dirty_decay_ms:3000,oversize_threshold:0,narenas:1,lg_extent_max_active_fit:20"
    )
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        mallopt(_M_ARENA_MAX, 1)
    # Imports and batches make many objects and few cycles.
    gc.set_threshold(500_000)
    # The thread that parses needs the interpreter often and briefly, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
