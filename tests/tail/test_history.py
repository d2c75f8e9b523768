import os
import time

import pytest

from tests.support.lines import append, squid
from tests.support.tailer import Tailer


def write(path, host, age=0):
    path.parent.mkdir(exist_ok=True)
    append(path, squid(0, host))
    os.utime(path, (time.time() - age,) * 2)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("has_mount_point", [False, True])
def test_what_a_late_mount_holds_is_history(tmp_path, has_mount_point, restart):
    if has_mount_point:
        (tmp_path / "logs").mkdir()
    tail = Tailer(tmp_path / "logs/*", first_start=True)
    tail.read()
    write(tmp_path / "share/a", "old.example")
    (tmp_path / "share").rename(tmp_path / "logs")
    if restart:
        tail.restart()
    tail.read()
    write(tmp_path / "logs/a", "new.example")
    assert (tail.read(), tail.history_hosts) == (["new.example"], ["old.example"])


def test_folder_that_turns_up_is_history_only_if_it_has_a_file_older_than_the_source(tmp_path):
    write(tmp_path / "north/a", "north.example")
    tail = Tailer(tmp_path / "*/*", first_start=True)
    tail.read()
    write(tmp_path / "south/a", "rotated.example", age=86_400)
    write(tmp_path / "south/b", "current.example")
    write(tmp_path / "today/a", "new.example")
    assert (tail.read(), len(tail.history_hosts)) == (["new.example"], 3)


def test_first_log_in_an_empty_folder_alerts_even_if_written_while_down(tmp_path):
    tail = Tailer(tmp_path / "*", first_start=True)
    tail.read()
    write(tmp_path / "a", "new.example")
    tail.restart()
    assert tail.read() == ["new.example"]


def test_wider_glob_brings_history_but_what_the_old_one_missed_while_down_alerts(tmp_path):
    tail = Tailer(tmp_path / "*.log", first_start=True)
    write(tmp_path / "a.old", "old.example")
    tail.read()
    write(tmp_path / "a.log", "first.example")
    tail.read()
    write(tmp_path / "b.log", "down.example")
    tail.patterns = [tmp_path / "*"]
    tail.restart()
    assert (tail.read(), tail.history_hosts) == (["down.example"], ["old.example"])
