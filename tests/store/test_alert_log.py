import pytest

from proxywatch.store.alert_log import append_once

LINES = b'{"id": "a"}\n{"id": "b"}\n{"id": "c"}\n'


@pytest.mark.parametrize("earlier", [b"", b'{"id": "z"}\n' * 9])
def test_append_that_stopped_at_any_byte_is_finished_exactly(tmp_path, earlier):
    log = tmp_path / "alerts.jsonl"
    for written in range(len(LINES) + 1):
        log.write_bytes(earlier + LINES[:written])
        append_once(log, LINES)
        assert log.read_bytes() == earlier + LINES


def test_someone_elses_half_line_spoils_no_alert(tmp_path):
    (log := tmp_path / "alerts.jsonl").write_bytes(b"a note")
    append_once(log, LINES)
    assert log.read_bytes() == b"a note\n" + LINES
