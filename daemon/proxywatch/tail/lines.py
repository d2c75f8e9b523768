"""Cuts whole lines from the front of some bytes, getting past runs of NUL and lines that are too long."""

import re
from dataclasses import dataclass

import numpy as np

from proxywatch.logs.rejections import MAX_LINE

# A few NULs are junk within a line. A run this long is a hole in the file.
_HOLE = b"\0" * 16
# What precedes a hole on its line is half a line that will never be finished.
_HOLES = re.compile(rb"^[^\n]*" + _HOLE, re.MULTILINE)

# Enough to tell a line that is too long from one that is unfinished.
LEAST_READ = 2 * MAX_LINE
# A line takes memory however short it is. A chunk of any real log has fewer.
MOST_LINES = 1 << 18


@dataclass(frozen=True)
class Cut:
    lines: bytes | memoryview = b""
    length: int = 0  # bytes used up; holes make it more than len(lines), but never take a line break away
    mid_line: bool = False  # the rest of this line is to be skipped
    hole_bytes: int = 0
    at_hole: bool = False  # nothing could be cut, because NULs come next


def count_lines(data: bytes | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # far quicker than bytes.count


def cut_lines(raw: bytes, wanted: int, mid_line: bool, final: int) -> Cut:
    """Cuts about `wanted` bytes. Holes in the first `final` bytes are there to stay; later ones may yet fill in."""
    has_holes = b"\0" in raw and _HOLE in raw
    open_hole = raw.find(_HOLE, max(0, final)) if has_holes else -1
    if open_hole >= 0:
        raw = raw[:open_hole]

    first_end = raw.find(b"\n") + 1
    if mid_line and raw:
        return Cut(length=first_end or len(raw), mid_line=not first_end)
    if first_end:
        while wanted > MOST_LINES and (count := count_lines(memoryview(raw)[:wanted])) > MOST_LINES:
            wanted = min(wanted, len(raw)) // -(-count // MOST_LINES)
        end = raw.rfind(b"\n", 0, wanted) + 1 or first_end
        lines = _HOLES.sub(b"", raw[:end]) if has_holes else memoryview(raw)[:end]
        return Cut(lines, end, hole_bytes=end - len(lines))
    if has_holes and (hole := _HOLES.match(raw)):
        # Part of the run is left, so that what remains of it is still long enough to be seen as a hole.
        end = hole.end() - len(_HOLE) if hole.end() == len(raw) else hole.end()
        return Cut(length=end, hole_bytes=end)
    if len(raw) > MAX_LINE + 1:
        return Cut(raw[: MAX_LINE + 2] + b"\n", len(raw), mid_line=True)  # enough for the parser to refuse
    return Cut(at_hole=open_hole >= 0)
