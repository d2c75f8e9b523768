"""The kinds of compression that rotated logs have, all behind the decompressor interface of the standard library."""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC_BYTES = 6
ERRORS = (zlib.error, OSError, lzma.LZMAError, zstd.ZstdError)  # bz2 raises OSError

# A file's header says how much memory it takes. `xz -9` asks for 65 MiB, and zstd keeps to 128 MiB by itself.
_MOST_MEMORY = 128 << 20


class Decompressor(Protocol):
    """For one stream, of which a file may hold several."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Gzip:
    """zlib hands back the input that it had no room for, where the others keep it."""

    def __init__(self) -> None:
        self._inflater = zlib.decompressobj(wbits=31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        text = self._inflater.decompress(self._inflater.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._inflater.eof, self._inflater.unused_data
        self.needs_input = len(text) < max_length
        return text


class Compression(NamedTuple):
    name: str
    suffix: str
    magic: bytes  # a pattern for the first bytes, which alone decide
    start: Callable[[], Decompressor]


GZIP = Compression("gzip", ".gz", rb"\x1f\x8b", _Gzip)
COMPRESSIONS = (
    GZIP,
    Compression("bzip2", ".bz2", rb"BZh[1-9]", bz2.BZ2Decompressor),
    Compression("xz", ".xz", rb"\xfd7zXZ\0", lambda: lzma.LZMADecompressor(memlimit=_MOST_MEMORY)),
    # pzstd begins with a frame that is to be skipped.
    Compression("zstd", ".zst", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.ZstdDecompressor),
)
SUFFIXES = tuple(compression.suffix for compression in COMPRESSIONS)


def compression_of(first_bytes: bytes) -> Compression | None:
    return next((each for each in COMPRESSIONS if re.match(each.magic, first_bytes)), None)
