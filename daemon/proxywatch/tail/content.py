"""An open log file, read by offset into its text whether or not it is gzipped."""

import os
import stat
import zlib
from pathlib import Path

from proxywatch.base.errors import InputError

# Logs shrink about 10 to 30 times. Past both of these, a file is a decompression bomb.
MAX_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 128 << 20

_BLOCK = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_COMPRESSION = {b"BZh9": "bzip2", b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}


class UnusableFileError(InputError):
    """Reading again won't help until the file changes."""


class FileContent:
    def __init__(self, descriptor: int, path: str) -> None:
        self.path = path
        self._descriptor = descriptor

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset)

    def size(self) -> int:
        return self.stat().st_size

    def unread(self, offset: int) -> int:
        return max(0, self.size() - offset)

    def end_of_data(self) -> int:
        """Returns the size less any NULs at the end, which is space that the writer has yet to fill."""
        end = self.size()
        while end:
            start = max(0, end - _BLOCK)
            if block := self.read(start, end - start).rstrip(b"\0"):
                return start + len(block)
            end = start
        return 0

    @property
    def complete(self) -> bool:
        """Whether the text is known not to have been cut short."""
        return True

    def stat(self) -> os.stat_result:
        return os.fstat(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


class GzipContent(FileContent):
    """Reading forwards is cheap. Going back before the last read starts again from the top.

    The standard gzip module won't do: a file that gzip is still writing is an error to it, and here is only short.
    """

    def __init__(self, descriptor: int, path: str) -> None:
        super().__init__(descriptor, path)
        self._rewind()

    def _rewind(self) -> None:
        self._inflater = zlib.decompressobj(wbits=31)
        self._consumed = 0
        self._start = 0
        self._buffer = bytearray()

    def read(self, offset: int, size: int) -> bytes:
        if offset < self._start:
            self._rewind()
        while self.size() < offset + size and self._inflate_more():
            surplus = max(0, min(offset - self._start, len(self._buffer)) - _BLOCK)
            del self._buffer[:surplus]
            self._start += surplus
        return bytes(memoryview(self._buffer)[offset - self._start : offset - self._start + size])

    def _inflate_more(self) -> bool:
        packed = super().read(self._consumed, _BLOCK // 16)
        if self._inflater.eof and packed.strip(b"\0"):
            self._inflater = zlib.decompressobj(wbits=31)
        if self._inflater.eof:
            return False
        try:
            text = self._inflater.decompress(packed, _BLOCK)
        except zlib.error as error:
            self._rewind()
            raise UnusableFileError(f"{self.path} is a damaged gzip file ({error})") from None
        left_over = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
        self._consumed += len(packed) - len(left_over)
        self._buffer += text
        if self.size() > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * self._consumed):
            raise UnusableFileError(f"{self.path} expands to over {MAX_EXPANSION} times its size, which no log does")
        return bool(packed or text)

    def size(self) -> int:
        """Returns the length of the text so far, which is all of it once a read has come up short."""
        return self._start + len(self._buffer)

    def unread(self, offset: int) -> int:
        return max(0, self.size() - offset) + self.stat().st_size - self._consumed

    def end_of_data(self) -> int:
        return 1 << 62

    @property
    def complete(self) -> bool:
        return self._inflater.eof

    def declared_size(self) -> int:
        """Returns the length of the text modulo 2**32, as the last four bytes of a whole gzip file give it."""
        return int.from_bytes(super().read(max(0, self.stat().st_size - 4), 4), "little")


def open_content(path: str | Path) -> FileContent:
    # Without O_NONBLOCK, opening a named pipe waits for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise UnusableFileError(f"{path} is not a regular file")
        magic = os.pread(descriptor, 4, 0)
        if kind := _OTHER_COMPRESSION.get(magic):
            raise UnusableFileError(f"{path} is compressed with {kind}; only plain and gzipped logs can be read")
    except BaseException:
        os.close(descriptor)
        raise
    return (GzipContent if magic.startswith(_GZIP_MAGIC) else FileContent)(descriptor, str(path))
