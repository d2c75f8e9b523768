"""Tells whether lists have changed without parsing them, which takes polars."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from proxywatch.tail.find import find_files


def digest_of(patterns: Iterable[Path]) -> str:
    digest = blake2b(digest_size=12)
    for pattern in patterns:
        for path in find_files(Path(pattern)).paths:
            with suppress(OSError):  # loading the list says why
                digest.update(path.read_bytes())
    return digest.hexdigest()
