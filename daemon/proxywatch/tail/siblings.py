"""Finds the headers that a W3C file cut from a longer one may have had, in the files beside it."""

import os
import re
from bisect import bisect
from contextlib import closing, suppress
from pathlib import Path

from proxywatch.logs.parsed import Parsed, Parser, ParserState
from proxywatch.tail.content import UnusableFileError, open_content

MAX_SIBLINGS = 200
MAX_HEADERS = 4
_HEAD_BYTES = 8192
_HEADER_LINE = re.compile(rb"(?im)^.*#Fields:.*\n")


def parse_with_siblings(parse: Parser, lines: bytes | memoryview, context: str, path: str) -> Parsed:
    """The siblings are sought once for a log, at its first line that needs them, and kept in its context."""
    parsed = parse(lines, context)
    if parsed.rejected.is_empty() or parsed.state.borrowed is not None or "no_header" not in parsed.rejected["reason"]:
        return parsed
    borrowed = "\n".join(_headers_beside(Path(path), parse))
    return parse(lines, ParserState.from_context(context)._replace(borrowed=borrowed).to_context())


def _headers_beside(path: Path, parse: Parser) -> list[str]:
    headers: dict[str, None] = {}
    seen = set[bytes]()
    for sibling in _nearest(path):
        with suppress(OSError, UnusableFileError), closing(open_content(sibling)) as content:
            found = _HEADER_LINE.search(content.read(0, _HEAD_BYTES))
            if found and found[0] not in seen:
                seen.add(found[0])
                if header := parse(found[0], "").state.header:
                    headers[header] = None
        if len(headers) == MAX_HEADERS:
            break
    return list(headers)


def _nearest(path: Path) -> list[Path]:
    """By name, and the one before ahead of the one after, since the fields in force were those of the lines before."""
    try:
        names = sorted(entry.name for entry in os.scandir(path.parent) if entry.name != path.name and entry.is_file())
    except OSError:
        return []
    place = bisect(names, path.name)
    by_distance = sorted(range(len(names)), key=lambda other: abs(other - place + 0.5))
    return [path.with_name(names[other]) for other in by_distance[:MAX_SIBLINGS]]
