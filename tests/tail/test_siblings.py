import gzip
import json

import pytest

from proxywatch.logs.dialects import w3c as w3c_dialect
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parse, parser_for
from proxywatch.tail.finished import read_finished
from tests.logs.samples import RECORD, Visit, header, parsed, w3c
from tests.support.lines import append
from tests.support.tailer import Tailer

NAMES = ("date", "time", "c-ip", "cs-username", "cs-uri", "sc-status")
SWAPPED = ("date", "time", "c-ip", "cs-uri", "cs-username", "sc-status")


def read_cut_file(folder):
    (folder / "m.w3c").write_text(w3c(names=NAMES))
    (chunk,) = read_finished(folder / "m.w3c", parser_for(LogOptions()))
    return chunk.parsed


def test_cut_file_takes_the_fields_of_the_sibling_that_fits(tmp_path):
    (tmp_path / "a.w3c.gz").write_bytes(gzip.compress(header(NAMES).encode()))
    (tmp_path / "l.w3c").write_text(header(SWAPPED))
    (tmp_path / "n.w3c").write_text(header())
    assert read_cut_file(tmp_path).requests["user", "host"].rows() == [(RECORD.user, RECORD.host)]


@pytest.mark.parametrize("names", [SWAPPED, (*NAMES, "action"), NAMES[::-1], (*NAMES[:4], "r-ip", "sessionid")])
def test_sibling_that_does_not_fit_lends_nothing(tmp_path, names):
    (tmp_path / "a.w3c").write_text(header(names))
    assert read_cut_file(tmp_path).rejected.rows() == [(0, "no_header")]


def test_borrowed_fields_outlast_the_sibling_and_a_restart(tmp_path):
    append(tmp_path / "a.w3c", header(NAMES))
    append(tmp_path / "b.w3c", w3c(names=NAMES))
    tail = Tailer(tmp_path / "*")
    tail.read()
    (tmp_path / "a.w3c").unlink()
    tail.restart()
    append(tmp_path / "b.w3c", w3c(Visit(host="later.example"), NAMES))
    assert tail.read() == ["later.example"]


def test_context_stored_before_there_were_siblings_still_opens():
    context = json.dumps(["W3C", "\t".join(NAMES), None, None, True])
    assert parse(w3c(names=NAMES).encode(), context, LogOptions()).requests.height == 1


def test_many_different_headers_share_one_dialect():
    layouts = [(*NAMES[turn % 6 :], f"x-{turn}", *NAMES[: turn % 6]) for turn in range(200)]
    w3c_dialect.with_fields.cache_clear()
    result = parsed("".join(header(names) + w3c(names=names) for names in layouts) + "too\tfew\n")
    assert result.requests["user", "host", "status"].rows() == [(RECORD.user, RECORD.host, 200)] * 200
    assert result.rejected.rows() == [(400, "field_count")]
    assert w3c_dialect.with_fields.cache_info().misses <= 1
