"""Where the benchmarks find their data and put their pictures, and how they print."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.campuses import ROOT, SHARED, need_shared

PICTURES = ROOT / "docs" / "images"


def shared(name: str) -> Path:
    need_shared()
    return SHARED / name


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, a row as soon as it is known."""
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
