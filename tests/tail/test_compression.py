import bz2
import gzip
import lzma

import pytest

from proxywatch.base.errors import InputError
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.tail import bookmarks, content, lines
from proxywatch.tail.compression import zstd
from proxywatch.tail.finished import read_finished
from tests.support.lines import append, squid
from tests.support.tailer import Tailer

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "zst": zstd.compress,
}


@pytest.fixture(params=PACKERS)
def pack(request):
    return PACKERS[request.param]


def text(start, stop):
    return "".join(squid(number, f"h{number}.example") for number in range(start, stop)).encode()


def hosts(start, stop):
    return [f"h{number}.example" for number in range(start, stop)]


def read(path, data):
    path.write_bytes(data)
    return list(read_finished(path, parser_for(LogOptions())))


def test_log_rotated_and_compressed_while_down_is_read_on(tmp_path, pack):
    append(tmp_path / "access.log", text(0, 3).decode())
    tail = Tailer(tmp_path / "*")
    tail.read()
    tail.stop()
    (tmp_path / "access.log.1.packed").write_bytes(pack(text(0, 5)))
    (tmp_path / "access.log").write_bytes(text(5, 6))
    tail.restart()
    tail.read()
    assert (tail.hosts, tail.losses) == (hosts(0, 6), [])


def test_file_that_is_still_being_compressed_is_read_once_it_is_whole(tmp_path, pack):
    packed, tail = pack(text(0, 50)), Tailer(tmp_path / "*")
    for length in (0, 2, len(packed) // 2, len(packed)):
        (tmp_path / "old").write_bytes(packed[:length])
        tail.read(wait=1)
    assert (tail.hosts, tail.rejected, tail.problems()) == (hosts(0, 50), 0, [])


def test_file_that_was_read_is_not_unpacked_to_its_end_at_a_restart(tmp_path, pack, monkeypatch):
    monkeypatch.setattr(bookmarks, "_CHEAP_TO_INFLATE", 1000)
    (tmp_path / "old").write_bytes(pack(text(0, 200)))
    tail = Tailer(tmp_path / "*")
    tail.read(wait=1)
    ends, bytes_before = [], bookmarks.bytes_before
    monkeypatch.setattr(bookmarks, "bytes_before", lambda file, end: ends.append(end) or bytes_before(file, end))
    tail.restart()
    assert tail.read() == []
    assert 0 < max(ends) <= 1000


def test_streams_that_follow_one_another_are_one_log(tmp_path, pack):
    (chunk,) = read(tmp_path / "old", pack(text(0, 2)) + pack(text(2, 4)) + bytes(8))
    assert chunk.parsed.requests["host"].to_list() == hosts(0, 4)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda pack: pack(text(0, 50))[:-9], "cut short"),
        (lambda pack: pack(text(0, 50))[:6] + b"\xff" * 999, "damaged"),
        (lambda pack: pack(b"a" * (3 << 20)), "times its size"),
        (lambda pack: pack(b"\n" * (1 << 19)), "lines of under 32 bytes"),
    ],
)
def test_bad_file_is_refused_with_its_cause(tmp_path, pack, monkeypatch, make, cause):
    monkeypatch.setattr(content, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "old", make(pack))


def test_short_lines_come_in_chunks_of_few_enough(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MOST_LINES", 1000)
    counts = [chunk.parsed.physical_lines for chunk in read(tmp_path / "blank", b"\n" * 5000 + text(0, 1))]
    assert (sum(counts), max(counts) <= 1000) == (5001, True)
