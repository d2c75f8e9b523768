import os

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.base.errors import InputError
from proxywatch.lists import files
from proxywatch.lists.files import expand, read_list
from proxywatch.lists.syntax import read_destinations

NAME = [("games.example", None)]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "games.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_list(path)

    return read


@pytest.mark.parametrize(
    ("line", "entries"),
    [
        ("\ufeff  GAMES.Example.  \r\n", NAME),
        ("games.example # why", NAME),
        ("games.example#why", NAME),
        ('"games.example",,', NAME),
        (".games.example", NAME),
        ("*.games.example", NAME),
        ("||games.example^", NAME),
        ("||games.example^$important", NAME),
        ("HTTPS://asha:pw@games.example:8443/", NAME),
        ("http://*.games.example/*", NAME),
        ("0.0.0.0\tgames.example", NAME),
        (":: games.example  b.example # both", [*NAME, ("b.example", None)]),
        ("games.example\t203.0.113.9\tmore", [("games.example", "203.0.113.9")]),
        ("games.example\t-", NAME),
        ("203.0.113.9\t203.0.113.9", [(None, "203.0.113.9")]),
        ("203.0.113.9\tbotnet", [(None, "203.0.113.9")]),
        ("Bücher.example", [("xn--bcher-kva.example", None)]),
        (".xxx", [("xxx", None)]),
        ("203.0.113.9/32", [(None, "203.0.113.9")]),
        ("203.0.113.9/255.255.255.0 ; a note", [(None, "203.0.113.0/24")]),
        ("2001:DB8:0::/32", [(None, "2001:db8::/32")]),
        ("http://[2001:db8::1]:80/", [(None, "2001:db8::1")]),
        ("", []),
        ("# a\n! b\n; c\n[Adblock Plus 2.0]\n127.0.0.1 localhost\n::1 ip6-loopback\n0.0.0.0 0.0.0.0", []),
    ],
)
def test_each_form_gives_its_entries(read, line, entries):
    found = read(line)
    assert found.entries.select("host", "ip").rows() == entries
    assert found.problems.rows() == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("https://video.example/watch?v=1", "path"),
        ("https://video.example/?list=1", "path"),
        ("video.example/channel", "path"),
        ("games.example##.advert", "AdBlock"),
        ("||games.example^$third-party", "AdBlock"),
        ("203.0.113.0/33", "range"),
        ("203.0.113", "address"),
        ("203.000.113.010", "address"),
        ("203.0.113.1-203.0.113.9", "CIDR"),
        ("203.0.113.1 - 203.0.113.9", "CIDR"),
        ("ads.*.example", "wildcard"),
        ("a.example,b.example", "more than one"),
        ("a.example\tb.example", "more than one"),
        ("0.0.0.0 com", "single word"),
        ("Domain", "single word"),
        (b"b\xfccher.example", "UTF-8"),
        ("a\x1b[2J.example", "not a host name"),
    ],
)
def test_unusable_entry_is_reported_by_line_and_costs_no_other(read, line, reason):
    found = read(b"a.example\n\n" + (line if isinstance(line, bytes) else line.encode()) + b"\nb.example\n")
    assert found.entries["line"].to_list() == [1, 4]
    ((number, text, given_reason, understood),) = found.problems.rows()
    assert (number, text.isprintable()) == (3, True)
    assert reason in given_reason
    assert understood == (reason in ("path", "AdBlock"))


def test_lines_keep_their_numbers_across_blocks(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 30)
    found = read("".join(f"site{number}.example\n\n" for number in range(1, 20, 2)))
    assert found.entries.select("line", "host").rows() == [(n, f"site{n}.example") for n in range(1, 20, 2)]


def test_utf16_list_is_refused_with_the_cause(read):
    with pytest.raises(InputError, match="UTF-16"):
        read("games.example\n".encode("utf-16"))


def test_category_is_the_stem_or_the_folder_of_a_domains_file(read, tmp_path):
    (tmp_path / "warez").mkdir()
    (tmp_path / "warez" / "domains").touch()
    read("")
    assert [file.category for file in expand([tmp_path / "games.txt", tmp_path / "warez/domains"])] == [
        "games",
        "warez",
    ]


def test_globs_give_each_file_once_and_may_match_nothing(tmp_path):
    folder = tmp_path / "lists [old]"
    (folder / "folder.txt").mkdir(parents=True)
    (folder / "b.txt").touch()
    (folder / "a.txt").touch()
    found = expand([folder / "*.txt", folder / "a.txt", folder / "*.none"])
    assert [file.path for file in found] == [folder / "a.txt", folder / "b.txt"]


@pytest.mark.parametrize(
    ("name", "cause"), [("no.txt", "No such file"), ("no/*.txt", "does not exist"), ("", "name its files")]
)
def test_bad_path_is_an_error(tmp_path, name, cause):
    (tmp_path / "a.txt").touch()
    with pytest.raises(InputError, match=cause):
        expand([tmp_path / name])


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_unreadable_list_is_an_error(tmp_path):
    (tmp_path / "a.txt").touch(0)
    with pytest.raises(InputError, match="Permission denied"):
        expand([tmp_path / "*.txt"])


def test_destinations_keep_their_order_and_a_url_gives_its_host():
    texts = [
        "https://A.example/b?c",
        None,
        "203.0.113.0/24",
        "a.example\t203.0.113.9",
        "\t203.0.113.9",
        "no good",
        "wpad",
    ]
    assert read_destinations(pl.Series(texts)).rows() == [
        ("a.example", None),
        (None, None),
        (None, None),
        ("a.example", "203.0.113.9"),
        (None, "203.0.113.9"),
        (None, None),
        ("wpad", None),
    ]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab10.:/*|^#@[]%\t -é\x1b\n", max_size=12), max_size=20))
def test_any_text_gives_one_row_that_reads_back_as_itself(texts):
    found = read_destinations(pl.Series(texts, dtype=pl.String))
    assert found.height == len(texts)
    assert read_destinations(found["host"])["host"].equals(found["host"])
