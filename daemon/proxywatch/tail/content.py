"""An open log file, read by offset into its text whether or not it is compressed."""

import os
import stat
from pathlib import Path
from typing import NoReturn

from proxywatch.base.errors import InputError
from proxywatch.tail.compression import ERRORS, GZIP, MAGIC_BYTES, Compression, compression_of
from proxywatch.tail.lines import count_lines

# Logs shrink about 10 to 30 times. Past both of these, a file is a decompression bomb.
MAX_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 128 << 20
# So is one past both of these, as it is lines that cost time, and no request fits in so few bytes.
LEAST_MEAN_LINE = 32
ALWAYS_ALLOWED_LINES = 1 << 18

_BLOCK = 1 << 20
_END_BYTES = 2048
_ZIP_MAGIC = b"PK\x03\x04"


class UnusableFileError(InputError):
    """Reading again won't help until the file changes."""


class FileContent:
    def __init__(self, descriptor: int, path: str) -> None:
        self.path = path
        self._descriptor = descriptor

    def as_text(self) -> "FileContent":
        """Returns what reads this file's text, going by the bytes that the file now begins with."""
        magic = os.pread(self._descriptor, MAGIC_BYTES, 0)
        if magic.startswith(_ZIP_MAGIC):
            raise UnusableFileError(f"{self.path} is a zip archive; a log must be plain or in gzip, bzip2, xz or zstd")
        compression = compression_of(magic)
        return CompressedContent(self._descriptor, self.path, compression) if compression else self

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


class CompressedContent(FileContent):
    """Reading forwards is cheap. Going back before the last read starts again from the top.

    The libraries' file objects won't do: a file that is still being written is an error to them, and here only short.
    """

    def __init__(self, descriptor: int, path: str, compression: Compression) -> None:
        super().__init__(descriptor, path)
        self.compression = compression
        self._rewind()

    def as_text(self) -> FileContent:
        return self

    def _rewind(self) -> None:
        self._stream = self.compression.start()
        self._consumed = 0
        self._lines = 0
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
        wants_input = self._stream.eof or self._stream.needs_input
        packed = super().read(self._consumed, _BLOCK // 16) if wants_input else b""
        self._consumed += len(packed)
        if wants_input and not packed:
            return False
        if self._stream.eof:
            if not (packed := packed.lstrip(b"\0")):
                return True  # padding between streams, or after the last
            self._stream = self.compression.start()
        try:
            text = self._stream.decompress(packed, _BLOCK)
        except ERRORS as error:
            self._refuse(f"is a damaged {self.compression.name} file ({error})")
        if self._stream.eof:
            self._consumed -= len(self._stream.unused_data)
        self._buffer += text
        self._lines += count_lines(text)
        if self.size() > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * self._consumed):
            self._refuse(f"expands to over {MAX_EXPANSION} times its size, which no log does")
        if self._lines > max(ALWAYS_ALLOWED_LINES, self.size() // LEAST_MEAN_LINE):
            self._refuse(f"expands to lines of under {LEAST_MEAN_LINE} bytes on average, which no log does")
        return True

    def _refuse(self, fault: str) -> NoReturn:
        self._rewind()
        raise UnusableFileError(f"{self.path} {fault}") from None

    def size(self) -> int:
        """Returns the length of the text so far, which is all of it once a read has come up short."""
        return self._start + len(self._buffer)

    def unread(self, offset: int) -> int:
        return max(0, self.size() - offset) + self.stat().st_size - self._consumed

    def end_of_data(self) -> int:
        return 1 << 62

    @property
    def complete(self) -> bool:
        return self._stream.eof

    def packed_end(self) -> bytes:
        """Returns the file's own last bytes, which hold a checksum of the text."""
        return super().read(max(0, self.stat().st_size - _END_BYTES), _END_BYTES)

    def declared_size(self) -> int | None:
        """Returns the length of the text modulo 2**32, which only a whole gzip file ends with."""
        return int.from_bytes(self.packed_end()[-4:], "little") if self.compression is GZIP else None


def open_content(path: str | Path) -> FileContent:
    # Without O_NONBLOCK, opening a named pipe waits for a writer.
    content = FileContent(os.open(path, os.O_RDONLY | os.O_NONBLOCK), str(path))
    try:
        if not stat.S_ISREG(content.stat().st_mode):
            raise UnusableFileError(f"{path} is not a regular file")
        return content.as_text()
    except BaseException:
        content.close()
        raise
