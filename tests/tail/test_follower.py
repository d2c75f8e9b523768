"""What happens to log files in production. The numbers are those of docs/development/logs.md."""

import errno
import gzip
import os
import shutil
import threading
from itertools import count
from pathlib import Path

import pytest

from proxywatch.logs.rejections import MAX_LINE
from proxywatch.tail import content, file, follower
from tests.support.lines import HEADER, append, compress, squid, tmg
from tests.support.tailer import Tailer


class Writer:
    """Makes lines that are all different, and remembers their hosts."""

    def __init__(self):
        self.hosts = []
        self._numbers = count()

    def __call__(self, lines=1, dialect=squid):
        numbers = [next(self._numbers) for _ in range(lines)]
        self.hosts += [f"h{number}.example" for number in numbers]
        return "".join(dialect(number, f"h{number}.example") for number in numbers)


@pytest.fixture
def write():
    return Writer()


@pytest.fixture
def log(tmp_path):
    return tmp_path / "access.log"


@pytest.fixture(params=["access.log", "access.log*"])
def either_glob(request, tmp_path):
    return Tailer(tmp_path / request.param)


@pytest.fixture
def tail(tmp_path):
    return Tailer(tmp_path / "*")


def open_files(folder):
    links = (str(link.readlink()) for link in Path("/proc/self/fd").iterdir() if link.exists())
    return [link for link in links if link.startswith(str(folder))]


def test_case_01_old_file_gets_its_last_lines_after_the_new_one_appears(tmp_path, tail, write):
    append(tmp_path / "0908.w3c", HEADER + write(3, tmg))
    tail.read()
    append(tmp_path / "0909.w3c", HEADER + write(2, tmg))
    tail.read(wait=100)
    append(tmp_path / "0908.w3c", write(2, tmg))
    tail.read()
    assert tail.hosts == write.hosts


def test_case_02_writer_goes_on_appending_to_the_renamed_file(log, either_glob, write):
    append(log, write(3))
    either_glob.read()
    log.rename(f"{log}.1")
    append(log, write(2))
    either_glob.read(wait=30)
    append(f"{log}.1", write(2))
    either_glob.read(wait=10)
    assert (either_glob.hosts, either_glob.losses) == (write.hosts, [])


@pytest.mark.parametrize("while_down", [False, True])
def test_case_03_renamed_file_is_read_to_its_end_whether_or_not_it_matches(log, either_glob, write, while_down):
    append(log, write(3))
    either_glob.read()
    append(log, write(2))
    log.rename(f"{log}.1")
    append(log, write(2))
    if while_down:
        either_glob.restart()
    either_glob.read(wait=10)
    assert (either_glob.hosts, either_glob.losses) == (write.hosts, [])


def test_case_04_copytruncate_repeats_nothing_and_reads_the_rest_from_the_copy(log, either_glob, write):
    append(log, write(40))
    either_glob.read()
    append(log, write(2))
    shutil.copy(log, f"{log}.1")
    log.write_text(write(3))
    either_glob.read(wait=10)
    assert (sorted(either_glob.hosts), either_glob.losses) == (sorted(write.hosts), [])


def test_case_04_copy_in_progress_is_not_a_new_log(log, tail, write):
    text = HEADER + write(200, tmg)
    append(log, text)
    tail.read()
    for start in range(0, len(text), 150):
        append(f"{log}.1", text[start : start + 150])
        tail.read()
    assert tail.hosts == write.hosts


def test_case_04_poll_does_not_wait_for_a_slow_copy(log, tail, write, monkeypatch):
    append(log, text := write(100))
    tail.read()
    lines, find_files = text.splitlines(keepends=True), follower.find_files

    def copy_a_line_then_find(glob):
        append(f"{log}.1", lines.pop(0))
        return find_files(glob)

    monkeypatch.setattr(follower, "find_files", copy_a_line_then_find)
    tail.step()
    assert lines
    assert tail.hosts == write.hosts


def test_case_04_copy_that_is_finished_while_it_is_compared_is_not_a_new_log(log, tail, write, monkeypatch):
    append(log, text := write(40))
    tail.read()
    append(f"{log}.1", text[:1000])
    is_prefix = file.is_prefix

    def rotate_then_compare(shorter, whole):
        Path(f"{log}.1").write_text(text)
        os.truncate(log, 0)
        return is_prefix(shorter, whole)

    monkeypatch.setattr(file, "is_prefix", rotate_then_compare)
    tail.read()
    assert tail.hosts == write.hosts


@pytest.mark.parametrize("scan", [0, 1])
def test_case_04_copytruncate_just_after_a_scan_keeps_the_lines_in_order(log, tail, write, monkeypatch, scan):
    append(log, write(3))
    scans, find_files = count(), follower.find_files

    def find_then_rotate(glob):
        found = find_files(glob)
        if next(scans) == scan:
            shutil.copy(log, f"{log}.1")
            log.write_text(write(2))
        return found

    monkeypatch.setattr(follower, "find_files", find_then_rotate)
    tail.read()
    tail.restart()
    tail.read()
    assert tail.hosts == write.hosts


@pytest.mark.parametrize("unread", [0, 2])
def test_case_04_copytruncate_and_then_a_rename_between_two_polls_keep_the_order(log, either_glob, write, unread):
    append(log, write(3))
    either_glob.read()
    append(log, write(unread))
    shutil.copy(log, f"{log}.1")
    log.write_text(write(3))
    log.rename(f"{log}.2")
    append(log, write(3))
    either_glob.read()
    assert either_glob.hosts == write.hosts


def test_case_05_truncated_and_grown_past_the_old_offset(log, tail, write):
    append(log, HEADER + write(5, tmg))
    tail.read()
    log.write_text(HEADER + write(50, tmg))
    tail.read(wait=10)
    assert (tail.hosts, tail.losses) == (write.hosts, ["truncated"])


def test_case_05_rewritten_shorter_with_the_same_first_line(log, tail, write):
    first = write(1)
    append(log, first + write(20))
    tail.read()
    log.write_text(first + write(1))
    assert tail.read() == [write.hosts[0], write.hosts[-1]]


def test_case_06_new_file_with_a_deleted_files_inode(log, tail, write):
    append(log, write(5))
    tail.read()
    tail.stop()
    # Another name and other bytes under the same inode, which no file system can be made to do on demand.
    log.rename(log.with_name("other.log")).write_text(write(9))
    tail.restart()
    tail.read()
    assert tail.hosts == write.hosts


@pytest.mark.parametrize("same_lines", [0, 1, 500])
@pytest.mark.parametrize("own_lines", [1, 30])
def test_case_07_different_files_start_with_the_same_bytes(tmp_path, tail, write, same_lines, own_lines):
    start = HEADER + write(same_lines, tmg)
    append(tmp_path / "a.w3c", start + write(10, tmg))
    tail.read()
    append(tmp_path / "b.w3c", start + write(own_lines, tmg))
    assert tail.read() == write.hosts[:same_lines] + write.hosts[-own_lines:]
    tail.restart()
    assert tail.read() == []


def test_case_08_file_too_short_to_identify(tmp_path, tail, write):
    texts = {tmp_path / name: HEADER + write(2, tmg) for name in "ab"}
    for start in range(0, 600, 40):
        for path, text in texts.items():
            append(path, text[start : start + 40])
        tail.restart()
        tail.read()
    assert sorted(tail.hosts) == write.hosts


def test_case_09_remount_changes_device_and_inode(tmp_path, write):
    mount = tmp_path / "mount"
    mount.mkdir()
    tail = Tailer(mount / "*")
    append(mount / "a.log", write(5))
    tail.read()
    shutil.copytree(mount.rename(tmp_path / "before"), mount)
    append(mount / "a.log", write(2))
    tail.read(wait=10)
    assert (tail.hosts, tail.losses) == (write.hosts, [])


def test_case_10_polling_alone_finds_files_and_lines(log, tail, write):
    (source,) = tail.feed.sources
    assert not source.poll(1000).chunks
    append(log, write())
    tail.now += 1
    assert [chunk.parsed.lines for chunk in source.poll(1000).chunks] == [1]


@pytest.mark.parametrize("data_follows", [False, True])
def test_case_11_size_has_grown_but_the_data_reads_as_nul_for_now(log, tail, write, data_follows):
    first, late = write(2).encode(), write(3).encode()
    log.write_bytes(first + late[:30] + b"\0" * (len(late) - 30) + (write(1).encode() if data_follows else b""))
    assert tail.read(wait=3 if data_follows else 30) == write.hosts[:2]
    with log.open("r+b") as opened:
        opened.seek(len(first))
        opened.write(late)
    tail.read()
    assert (tail.hosts, tail.losses, tail.rejected) == (write.hosts, [], 0)


@pytest.mark.parametrize("run", [16, 4096, 5 << 20])
@pytest.mark.parametrize("lines_before", [0, 2])
def test_case_12_lasting_run_of_nul_is_skipped_and_counted(log, tail, write, run, lines_before):
    append(log, write(lines_before) + "1788825600.000 half" * bool(lines_before) + "\0" * run + write(3))
    tail.read(wait=7)
    tail.restart()
    tail.read(wait=7)
    assert (tail.hosts, set(tail.losses), tail.rejected) == (write.hosts, {"nul_run"}, 0)


def test_case_12_truncation_under_a_writer_that_keeps_its_offset(log, tail, write):
    with log.open("wb", buffering=0) as writer:
        writer.write(write(50).encode())
        tail.read()
        os.truncate(log, 0)
        writer.write(write(3).encode())
    tail.read(wait=7)
    assert tail.hosts == write.hosts


def test_case_13_modification_time_does_not_move(log, tail, write):
    for _ in range(3):
        append(log, write(2))
        os.utime(log, (1e9, 1e9))
        tail.read(wait=1)
    assert tail.hosts == write.hosts


def test_case_14_stale_handle_is_reopened(log, tail, write, monkeypatch):
    append(log, write(2))
    tail.read()
    append(log, write(2))
    with monkeypatch.context() as patch:

        def stale(*_):
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))

        patch.setattr(content.FileContent, "read", stale)
        assert tail.read() == []
        assert "Stale file handle" in tail.problems()[0]
    tail.read()
    assert (tail.hosts, tail.problems()) == (write.hosts, [])


def test_case_14_mount_that_hangs_holds_up_only_itself(tmp_path, write, monkeypatch):
    alive, find_files = threading.Event(), follower.find_files
    monkeypatch.setattr(follower, "find_files", lambda glob: (glob.name != "dead" or alive.wait()) and find_files(glob))
    append(tmp_path / "good", write(2))
    append(tmp_path / "dead", write(2))
    tail = Tailer(tmp_path / "dead", tmp_path / "good", patience=0.2)
    while len(tail.hosts) < 2:
        tail.step()
    assert tail.hosts == write.hosts[:2]
    alive.set()
    while len(tail.hosts) < 4:
        tail.step()
    assert tail.hosts == write.hosts


def test_case_15_half_a_line_is_read_when_it_is_finished(log, tail, write):
    text = write(2)
    append(log, text[:-1])
    assert tail.read(wait=100) == write.hosts[:1]
    tail.restart()
    append(log, "\n")
    tail.read()
    assert (tail.hosts, tail.losses) == (write.hosts, [])


def test_case_15_half_a_line_in_a_rotated_file_is_counted_and_joined_to_nothing(log, either_glob, write):
    append(log, write(2) + "1788825600.000 half")
    either_glob.read()
    log.rename(f"{log}.1")
    append(log, write(2))
    either_glob.read(wait=10)
    assert (either_glob.hosts, either_glob.losses, either_glob.rejected) == (write.hosts, ["unfinished_line"], 0)


@pytest.mark.parametrize("length", [MAX_LINE + 1, 3 * MAX_LINE, 20 << 20])
def test_case_16_line_of_many_megabytes_costs_that_line_only(log, tail, write, length):
    append(log, write(2) + "x" * length)
    tail.read()
    tail.restart()
    append(log, squid(0, "end-of-the-long-line.example") + write(2))
    tail.read()
    assert (tail.hosts, tail.rejected) == (write.hosts, 1)


def test_case_17_rotated_and_gzipped_several_times_while_down(log, tail, write):
    append(log, write(30))
    tail.read()
    tail.stop()
    for number in (3, 2, 1):
        append(log, write(400))
        compress(log.rename(f"{log}.{number}"))
    append(log, write(5))
    tail.restart()
    tail.read(wait=10)
    assert (tail.hosts, tail.losses) == (write.hosts, [])


def test_case_17_large_log_that_was_read_is_known_again_when_gzipped(log, tail, write):
    append(log, write(15_000))
    tail.read()
    compress(log.rename(f"{log}.1"))
    tail.restart()
    tail.read(wait=10)
    assert (tail.hosts, tail.losses) == (write.hosts, [])


def test_case_17_gzip_file_is_read_while_it_is_being_written(log, tail, write):
    packed = gzip.compress(write(300).encode()) + gzip.compress(write(300).encode())
    for start in range(0, len(packed), 500):
        append(f"{log}.gz", packed[start : start + 500])
        tail.read()
    assert (tail.hosts, tail.losses) == (write.hosts, [])


def test_case_18_symlink_is_repointed(tmp_path, write):
    link, tail = tmp_path / "current", Tailer(tmp_path / "current")
    for name in "ab":
        append(tmp_path / name, write(2))
        link.unlink(missing_ok=True)
        link.symlink_to(name)
        tail.read()
    append(tmp_path / "a", write(1))
    tail.read()
    assert tail.hosts == write.hosts


def test_case_18_folder_does_not_exist_yet_and_is_then_replaced(tmp_path, write):
    folder = tmp_path / "logs"
    tail = Tailer(folder / "*.log", first_start=True)
    tail.read()
    assert tail.problems() == [f"the folder {folder} does not exist"]
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        append(folder / "a.log", write(2))
        tail.read()
    assert (tail.history_hosts, tail.hosts, tail.problems()) == (write.hosts[:2], write.hosts[2:], [])


def test_case_19_unreadable_for_a_moment(log, tail, write, monkeypatch):
    append(log, write(2))
    with monkeypatch.context() as patch:

        def forbidden(_):  # file modes don't stop root, who runs the tests in a container
            raise PermissionError(errno.EACCES, "Permission denied")

        patch.setattr(file, "open_content", forbidden)
        assert tail.read(wait=5) == []
        assert tail.problems() == [f"cannot read {log}: Permission denied"]
    assert (tail.read(), tail.problems()) == (write.hosts, [])


def test_case_20_deleted_file_is_read_to_its_end_and_released(tmp_path, log, tail, write):
    with log.open("ab", buffering=0) as writer:
        writer.write(write(2).encode())
        tail.read()
        log.unlink()
        tail.read(wait=2)
        writer.write(write(2).encode())
    tail.read(wait=10)
    assert (tail.hosts, tail.losses, open_files(tmp_path)) == (write.hosts, [], [])


def test_case_20_lines_deleted_before_they_were_read_are_counted_as_lost(log, write):
    tail = Tailer(log, chunk_bytes=500)
    append(log, write(100))
    tail.step()
    tail.stop()
    log.unlink()
    append(log, write(1))
    for _ in range(2):
        tail.restart()
        tail.read(wait=5)
    assert len(tail.losses) == 1


def test_case_21_restart_far_past_the_fields_in_force(log, tail, write):
    other = "#Fields: date\ttime\tcs-uri\tc-ip\n"

    def reordered(_, host):
        return f"2026-09-08\t09:00:00\thttp://{host}/\t10.0.0.7\n"

    append(log, HEADER + write(5, tmg) + other + write(3000, reordered))
    tail.read()
    tail.restart()
    append(log, write(2, reordered))
    tail.read()
    assert (tail.hosts, tail.rejected) == (write.hosts, 0)


def test_case_23_source_renamed_in_the_config_goes_on_where_it_was(tmp_path, log, write):
    tail = Tailer(log)
    append(log, write(3))
    tail.read()
    append(log, write(2))
    tail.patterns = [tmp_path / "*.log", tmp_path / "access.*"]
    tail.restart()
    tail.read()
    assert tail.hosts == write.hosts


def test_what_files_hold_at_the_very_first_start_is_history_even_after_a_restart(tmp_path, log, write):
    append(f"{log}.1", write(300))
    compress(Path(f"{log}.1"))
    append(log, write(300))
    half = write(1)
    append(log, half[:20])
    tail = Tailer(tmp_path / "*", chunk_bytes=4000, first_start=True)
    tail.step()
    append(log, half[20:] + write(2))
    while tail.step():
        tail.restart()
    assert (tail.history_hosts, tail.hosts) == (write.hosts[:600], write.hosts[600:])


def test_backlog_of_many_files_is_taken_in_log_order_with_few_open(tmp_path, write):
    for number in reversed(range(40)):
        append(tmp_path / f"{number}.log", write(170))
    tail = Tailer(tmp_path / "*")
    while tail.step():
        assert len(open_files(tmp_path)) <= follower.MAX_OPEN_FILES
    assert tail.hosts == write.hosts


def start_on_a_backlog(folder, write, pattern):
    """Stops part of the way through an old log, with all of the current one read and waiting for its turn."""
    tail = Tailer(pattern, chunk_bytes=1000, first_start=True)
    tail.read()
    append(folder / "access.log.1", write(50))
    append(folder / "access.log", write(3))
    while not tail.hosts:
        tail.step()
    return tail


def test_log_that_grows_and_rotates_while_it_waits_its_turn_is_not_overtaken(tmp_path, log, write):
    tail = start_on_a_backlog(tmp_path, write, tmp_path / "*")
    append(log, write(2))
    log.rename(f"{log}.2")
    append(log, write(2))
    tail.read()
    assert tail.hosts == write.hosts


def test_backlog_keeps_its_order_when_a_folder_appears(tmp_path, write):
    (tmp_path / "monday").mkdir()
    tail = start_on_a_backlog(tmp_path / "monday", write, tmp_path / "*" / "*")
    (tmp_path / "tuesday").mkdir()
    append(tmp_path / "tuesday" / "access.log", write(2))
    tail.read()
    assert tail.hosts == write.hosts


@pytest.mark.parametrize("place", [0, 20])
def test_case_22_run_of_lines_dated_ahead_does_not_hold_back_the_rest_of_its_file(tmp_path, write, place):
    for number in range(100):
        append(tmp_path / "a", squid(10**8, "misdated.example") * 10 * (number == place))
        append(tmp_path / "ab"[number % 2], write())
    assert [host for host in Tailer(tmp_path / "*").read() if host != "misdated.example"] == write.hosts


def test_two_proxies_backlogs_are_interleaved_by_time(tmp_path, write):
    for number in range(600):
        append(tmp_path / ("quiet" if number % 7 == 0 else "busy"), write())
    tail = Tailer(tmp_path / "busy", tmp_path / "quiet", chunk_bytes=5000)
    while tail.step():
        tail.restart()
    assert tail.hosts == write.hosts


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (lambda: gzip.compress(b"\0" * (200 << 20), 6), "expands to over 500 times its size"),
        (lambda: b"\x1f\x8b" + b"not gzip at all" * 9, "damaged gzip"),
        (lambda: b"\xfd7zXZ\0" + b"\1" * 99, "damaged xz"),
        (lambda: b"PK\3\4" + b"\1" * 99, "zip archive"),
    ],
)
def test_unusable_file_is_named_and_the_others_are_read(tmp_path, log, tail, write, data, problem):
    (tmp_path / "bad").write_bytes(data())
    append(log, write(2))
    assert tail.read() == write.hosts
    assert problem in tail.problems()[0]
