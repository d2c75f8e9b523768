"""Chooses between polars' two builds. By default it takes the slower one, for old processors, on every machine."""

import os
import sys


class _BeforePolars:
    """Waits for polars to be imported, since some commands load neither it nor NumPy."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "polars" and _has_avx2():
            os.environ.setdefault("POLARS_PREFER_PKG", "32")


def prefer_fast_polars() -> None:
    sys.meta_path.insert(0, _BeforePolars())


def _has_avx2() -> bool:
    """NumPy asks the processor itself, whereas under an emulator /proc/cpuinfo describes the host's."""
    import numpy as np

    extensions = np.show_config("dicts")["SIMD Extensions"]
    return bool({"AVX2", "X86_V3"} & {*extensions.get("baseline", ()), *extensions.get("found", ())})
