import gzip
import re
import shlex
import shutil

import pytest

from proxywatch.base.errors import InputError
from proxywatch.config.schema import Blocklist
from proxywatch.lists.last_good import LastGood
from proxywatch.lists.lists import Lists
from proxywatch.review.explain import gather_facts
from tests.support.deployment import eventually
from tests.support.lists import archive_of, categories, sites, write_tree

LAST = "site999.example"


@pytest.fixture
def load(tmp_path):
    """Each call is as a new start of the daemon."""
    (tmp_path / "state").mkdir()

    def load(pattern="lists/*", save=True, category=None):
        entry = Blocklist(path=tmp_path / pattern, category=category)
        return Lists.load([entry], [], LastGood(tmp_path / "state"), save)

    return load


@pytest.fixture
def games(tmp_path, load):
    path = write_tree(tmp_path / "lists", {"games.txt": sites(1000), "own.txt": "own.example"}) / "games.txt"
    load()
    return path


@pytest.mark.parametrize(
    "content",
    [b"", sites(499).encode(), b"<html>Not found</html>", gzip.compress(sites(1000).encode())[:900], None],
    ids=["empty", "cut", "page", "cut gzip", "gone"],
)
def test_spoilt_list_keeps_its_last_good_version_until_it_recovers(games, load, content):
    games.unlink() if content is None else games.write_bytes(content)
    games.with_name("own.txt").write_text("new.example")
    for lists in (load(), load()):
        assert categories(lists, f"{LAST} own.example new.example") == {LAST: "games", "new.example": "own"}
        assert "games.txt" in lists.held[0]
        assert lists.held[0] in lists.problems
    games.write_text(sites(500))
    assert (load().held, categories(load(), LAST)) == ((), {})


def test_short_list_may_be_emptied(games, load):
    games.write_text(sites(999))
    load()
    games.write_text("")
    assert (load().held, categories(load(), "site1.example")) == ((), {})


def test_accepted_list_counts_as_it_is_and_its_copy_goes(games, load, tmp_path):
    games.write_text("")
    assert LastGood(tmp_path / "state").give_up([games]) == {games: 1000}
    assert (load().held, categories(load(), LAST)) == ((), {})
    assert len(list(tmp_path.glob("state/*.copy"))) == 1
    with pytest.raises(InputError, match="no last good version"):
        LastGood(tmp_path / "state").give_up([games])


def test_lost_folder_keeps_every_list_under_its_configured_category(games, load):
    shutil.rmtree(games.parent)
    lists = load(category="x")
    assert categories(lists, f"{LAST} own.example") == {LAST: "x", "own.example": "x"}
    assert "does not exist" in lists.held[0]


def test_list_that_leaves_the_config_is_not_held(games, load, tmp_path):
    assert load("lists/own.txt").held == ()
    assert len(list(tmp_path.glob("state/*.copy"))) == 1


def test_looking_saves_nothing(games, load):
    games.write_text(sites(3000))
    load(save=False)
    games.write_text(sites(1000))
    assert load().held == ()


def test_short_categories_of_an_archive_are_one_long_list(load, tmp_path):
    archive = archive_of(tmp_path / "db.tgz", {f"db/{name}/domains": sites(400, name) for name in "abc"})
    load("db.tgz")
    archive.write_bytes(b"")
    lists = load("db.tgz")
    assert categories(lists, "a1.example c1.example") == {"a1.example": "a", "c1.example": "c"}
    assert f"accept {archive}`" in lists.held[0]
    LastGood(tmp_path / "state").give_up([archive])
    assert load("db.tgz").held == ()


def test_category_that_moves_to_other_files_is_not_held(load, tmp_path):
    archive_of(tmp_path / "db.tgz", {"may/adult/domains": sites(1000)})
    load("db.tgz")
    archive_of(tmp_path / "db.tgz", {f"june/adult/domains.{part}": sites(400, part) for part in "01"})
    assert (load("db.tgz").held, categories(load("db.tgz"), LAST)) == ((), {})


def test_lists_load_though_no_copy_can_be_kept(tmp_path, load):
    write_tree(tmp_path, {"lists/games.txt": sites(1000)})
    (tmp_path / "state").rmdir()
    assert categories(lists := load(), LAST) == {LAST: "games"}
    assert "cannot keep the last good lists" in lists.problems[0]


def test_daemon_says_so_across_a_restart_until_the_named_command_is_run(school):
    school.blocklist("my games", *sites(1000).split())
    with school.running() as daemon:
        (school.folder / "my games.txt").write_text("")
        daemon.wait_for("gone from 1,000 entries to 0")
    assert gather_facts(school.config, LAST).is_listed
    with school.running() as daemon:
        eventually(lambda: daemon.metric("reload_success") == 0)
        (error,) = eventually(lambda: school.status()["reload_errors"])
        school.command(*shlex.split(re.search("`proxywatch (.+)`", error)[1]), check=True)
        eventually(lambda: daemon.metric("reload_success") == 1)
    assert not gather_facts(school.config, LAST).is_listed
