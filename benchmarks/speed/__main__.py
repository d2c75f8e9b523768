"""Times proxywatch beside mtail and GoAccess, and as its work grows.

python -m benchmarks.speed [PART...]
"""

import compileall
import sys

from benchmarks.campuses import ROOT, need_shared
from benchmarks.speed import commands, live, shapes, throughput

PARTS = {
    "peers": throughput.peers,
    "formats": throughput.formats,
    "growth": throughput.growth,
    "shapes": shapes.shapes,
    "latency": live.latency,
    "idle": live.idle,
    "commands": commands.on_the_campus,
    "large-state": commands.on_a_large_state,
}
ON_REQUEST = {"soak": live.soak}

need_shared()
compileall.compile_dir(ROOT / "daemon", quiet=1)  # as pip does, except for an editable install
for part in sys.argv[1:] or PARTS:
    if part not in PARTS | ON_REQUEST:
        sys.exit(f"no part is called {part}; there are {', '.join(PARTS | ON_REQUEST)}")
    print(f"\n{part}", flush=True)
    (PARTS | ON_REQUEST)[part]()
