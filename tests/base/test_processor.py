import os
import platform
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or "avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2 to turn off"
)

SCRIPT = """
import proxywatch, polars, sys
print(*(name for name in ("32", "compat") if f"_polars_runtime_{name}" in sys.modules))"""


@pytest.mark.parametrize(("lacking", "build"), [("", "32"), ("AVX2 X86_V3", "compat")])
def test_polars_runs_the_fastest_build_that_the_processor_can(lacking, build):
    assert find_spec("_polars_runtime_compat"), "polars[rtcompat] is not installed"
    env = {key: value for key, value in os.environ.items() if key != "POLARS_PREFER_PKG"}
    said = subprocess.check_output([sys.executable, "-c", SCRIPT], env=env | {"NPY_DISABLE_CPU_FEATURES": lacking})
    assert said.decode().split() == [build]
