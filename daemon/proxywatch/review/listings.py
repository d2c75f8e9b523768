"""Finds the lines of the lists that cover one name, without loading millions of entries to do it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.addresses import Ranges, is_address
from proxywatch.detect.listfile import expand, read_blocks
from proxywatch.review.coverage import with_parents


class Listing(NamedTuple):
    entry: str
    category: str
    path: Path
    line: int


def listings_of(name: str, patterns: list[Path]) -> Iterator[Listing]:
    for path in expand(patterns):
        for block in read_blocks(path, only=_may_cover(name)):
            entries = block.entries.select("line", entry=pl.coalesce("host", "ip"))
            ranges = Ranges(entries.filter(pl.col("entry").str.contains("/"))["entry"])
            covering = [*with_parents(name), ranges.covering(name) or name]
            for line, entry in entries.filter(pl.col("entry").is_in(covering)).iter_rows():
                yield Listing(entry, block.category, path, line)


def _may_cover(name: str) -> str:
    """A pattern for lines that hold the name or a domain above it, or might once they are decoded."""
    spelt_otherwise = r"[^\x00-\x7f]|%|0x" + (r"|/\d|:" if is_address(name) else "")
    names = "|".join(map(re.escape, with_parents(name)))
    return rf"(?i-u:(?:^|[\s/@|*\x22',;])\.?(?:{names})\b)|{spelt_otherwise}"
