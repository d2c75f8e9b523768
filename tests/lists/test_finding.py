import gzip
import os

import polars as pl
import pytest

from proxywatch.base.errors import InputError
from proxywatch.base.globs import digest_of
from proxywatch.config.schema import Blocklist
from proxywatch.lists import finding
from proxywatch.lists.lists import Lists
from tests.support.lists import archive_of, categories, pack, sites, write_tree

NAMES = "a.example b.example c.example path.example g.example library.example ok.example shop.example"
LISTED = {"a.example": "adult", "b.example": "adult", "c.example": "adult", "g.example": "games"}


@pytest.fixture
def db(tmp_path):
    files = {
        "README": "These lists are free to use.",
        "adult/domains.0": "a.example",
        "adult/domains.1.gz": gzip.compress(b"b.example"),
        "adult/domains.db": b"\0\1",
        "adult/urls": "c.example/\npath.example/x",
        "adult/expressions": "(a|b)",
        "adult/usage": "# no white list\nblack\nadult",
        "games/domains": "g.example",
        "library/domains": "library.example",
        "library/usage": "# For readers\r\nwhite\r\n",
        "whitelist/domains": "ok.example",
    }
    folder = write_tree(tmp_path / "db", files)
    (folder / "aaa-porn").symlink_to("adult")
    (folder / "books").symlink_to("library")
    return folder


@pytest.mark.parametrize("way", ["db", "db/*", "db/*/*", "db.tar.gz", "*.gz"])
def test_folder_of_categories_gives_each_black_one_once(db, way):
    pack(db, db.parent / "db.tar.gz")
    lists = Lists.load([db.parent / way], [])
    assert categories(lists, NAMES) == LISTED
    assert (sum(file.entries for file in lists.files), lists.problems) == (4, [])
    assert {path.parent.name for path, _ in lists.passed_over} == {"library", "books", "whitelist"}


def test_whitelist_is_a_blocklist_only_if_it_is_named_and_given_a_category(db):
    def listed(path, category=None):
        return categories(Lists.load([Blocklist(path=db / path, category=category)], []), "library.example")

    assert listed("*/domains") == listed("library/domains") == listed("*/domains", "x") == listed("", "x") == {}
    assert listed("library", "x") == listed("library/domains", "x") == {"library.example": "x"}


def test_folder_as_an_allowlist_gives_only_its_whitelists(db):
    def allowed(path):
        return Lists.load([], [path]).match(pl.Series(["library.example", "g.example"]))["allowlisted"].to_list()

    assert (allowed(db), allowed(db / "games")) == ([True, False], [False, True])
    before = digest_of([db])
    (db / "library/domains").write_text("other.example")
    assert digest_of([db]) != before


def test_config_may_call_a_category_by_the_name_of_a_link(db):
    lists = Lists.load([db], [])
    assert lists.with_kinds({"aaa-porn": "threat"}).kind_of("adult") == "threat"
    assert categories(lists.without(frozenset({"aaa-porn"})), NAMES) == {"g.example": "games"}


def test_link_back_up_is_not_followed(db):
    (db / "games/all").symlink_to("..")
    assert not [name for name in finding.files_under(db).stats if "/all/" in name]


def test_category_comes_from_the_config_then_the_list_then_its_name(tmp_path):
    stated = '#listcategory: "Online Games"\n'
    files = {"1.txt": stated + "a.example", "2.txt": stated + "b.example", "chat.txt.gz": gzip.compress(b"c.example")}
    write_tree(tmp_path, files)
    lists = Lists.load([tmp_path / "*", Blocklist(path=tmp_path / "2.txt", category="chat")], [])
    assert categories(lists, NAMES) == {"a.example": "Online Games", "b.example": "chat", "c.example": "chat"}
    assert len(lists.files) == 3


def test_archive_of_one_category_is_named_after_itself_and_no_member_leaves_it(tmp_path):
    archive = archive_of(tmp_path / "games.tar.gz", {"domains": "g.example", "../../adult/domains": "a.example"})
    lists = Lists.load([archive], [])
    assert categories(lists, NAMES) == {"a.example": "adult", "g.example": "games"}
    assert all(file.path.is_relative_to(archive) for file in lists.files)
    assert os.listdir(tmp_path) == [archive.name]  # noqa: PTH208


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.txt": "a.example"}, "holds no CATEGORY/domains"),
        ({"a/domains": "\n" * 9_000_000}, "times its size"),
        ({f"{number}/domains": "" for number in range(6)}, "holds more than"),
    ],
)
def test_archive_that_cannot_serve_is_refused(tmp_path, monkeypatch, files, cause):
    monkeypatch.setattr(finding, "_MOST_MEMBERS", 5)
    with pytest.raises(InputError, match=cause):
        Lists.load([archive_of(tmp_path / "a.tgz", files)], [])


@pytest.mark.parametrize("kept", [0.01, 0.5])
def test_archive_that_is_cut_short_is_refused(tmp_path, kept):
    whole = archive_of(tmp_path / "a.tgz", {"a/domains": sites(2000)}).read_bytes()
    (tmp_path / "a.tgz").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(InputError, match="cut short"):
        Lists.load([tmp_path / "a.tgz"], [])
