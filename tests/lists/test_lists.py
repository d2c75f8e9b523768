import polars as pl
import pytest

from proxywatch.lists.lists import Lists


@pytest.fixture
def load(tmp_path):
    def load(allow="", **categories):
        for category, entries in categories.items():
            (tmp_path / f"{category}.txt").write_text(entries.replace(" ", "\n"))
        (tmp_path / "allow").write_text(allow.replace(" ", "\n"))
        return Lists.load([tmp_path / "*.txt"], [tmp_path / "allow"])

    return load


def names(*texts):
    return pl.Series(texts, dtype=pl.String)


def test_domain_covers_its_subdomains_and_the_narrowest_entry_names_the_category(load):
    lists = load(games="play.example www.only.example", piracy="mp3.play.example")
    found = lists.match(
        names("play.example", "a.b.play.example", "x.mp3.play.example", "replay.example", "only.example")
    )
    assert found.rows() == [
        ("play.example", "games", "policy", False),
        ("play.example", "games", "policy", False),
        ("mp3.play.example", "piracy", "policy", False),
        (None, None, None, False),
        (None, None, None, False),
    ]


def test_addresses_match_exactly_or_by_the_narrowest_range(load):
    lists = load(threat="203.0.0.0/16 203.0.113.0/24 203.0.113.9 2001:db8::/32 a.example\t198.51.100.1")
    asked = names("203.0.113.9", "203.0.113.10", "203.0.1.1", "203.1.0.0", "2001:db8::1", "::cb00:7109", "198.51.100.1")
    expected = ["203.0.113.9", "203.0.113.0/24", "203.0.0.0/16", None, "2001:db8::/32", None, None]
    assert lists.match(asked)["listed_as"].to_list() == expected


def test_allowlist_wins_even_over_a_narrower_entry(load):
    lists = load(games="a.school.example 203.0.113.9", allow="school.example 203.0.113.0/24")
    assert lists.match(names("a.school.example", "203.0.113.9")).rows() == [(None, None, None, True)] * 2


def test_decisions_are_laid_over_the_files_and_replace_earlier_ones(load):
    files = load(games="play.example")
    decided = files.with_entries({"new.example": "piracy"}, {"play.example"})
    asked = names("www.new.example", "play.example")
    assert decided.match(asked).rows() == [("new.example", "piracy", "policy", False), (None, None, None, True)]
    assert decided.with_entries({}, set()).match(asked).rows() == [
        (None, None, None, False),
        ("play.example", "games", "policy", False),
    ]


def test_site_is_shielded_by_an_allowlisted_name_at_under_or_above_it(load):
    lists = load(allow="a.example maths.deep.b.example .edu").with_entries({}, {"x.c.example"})
    asked = names("a.example", "b.example", "c.example", "college.edu", "d.example")
    assert lists.covers_allowlisted(asked).to_list() == [True, True, True, True, False]


def test_lookalike_shares_the_brand_of_a_listed_site(load):
    lists = load(piracy="123movies.com www.song-box.co.uk abc1.com mail.host.com 203.0.113.9 xn--bcher-kva.de")
    lists = lists.with_entries({"unblock.org": "proxy"}, set())
    expected = {
        "movies-4.net": "123movies.com",
        "songbox7.org": "www.song-box.co.uk",
        "unblock2.github.io": "unblock.org",
        "123movies.com": None,
        "abc2.com": None,
        "mail.org": None,
        "203.0.113.10": None,
    }
    assert lists.lookalikes(names(*expected)).to_list() == list(expected.values())


def test_name_that_its_list_takes_back_has_no_lookalikes(load):
    lists = load(ads="||songbox.com^ @@||library.com^")
    assert lists.lookalikes(names("songbox2.org", "library2.org")).to_list() == ["songbox.com", None]


def test_no_lists_and_no_names_are_fine():
    lists = Lists.load([], [])
    assert lists.match(names("a.example")).rows() == [(None, None, None, False)]
    assert lists.lookalikes(names("brand.example")).to_list() == [None]
    assert (lists.match(names()).height, len(lists.covers_allowlisted(names())), len(lists.lookalikes(names()))) == (
        0,
        0,
        0,
    )


def test_problems_are_counted_and_the_first_few_are_quoted(load, tmp_path):
    assert load().problems == [f"{tmp_path / '*.txt'} matches no file"]
    lists = load(games="a.example " + "b..example " * 7 + "c.example/page " * 7)
    assert (lists.files[0].entries, lists.files[0].unusable) == (1, 7)
    assert "games.txt, line 2: not a host name" in lists.problems[0]
    assert lists.problems[-1].endswith("2 more unusable entries")


def test_of_several_entries_the_gravest_kind_counts_however_wide_it_is(load):
    lists = load(
        ads="a.example", games="x.a.example b.example x.c.example", malware="b.example 203.0.113.0/24", porn="c.example"
    )
    found = lists.match(
        names("x.a.example", "b.example", "x.c.example", "a.example"), names(None, None, None, "203.0.113.9")
    )
    assert found["category"].to_list() == ["games", "malware", "porn", "malware"]


def test_known_advert_is_one_only_in_a_list_whose_name_and_config_tell_no_kind(load):
    def kind(category, **kinds):
        lists = load(**{category: "doubleclick.net b.example"}).with_kinds(kinds)
        return (
            lists.without(frozenset({"hosts", "games"} - {category}))
            .match(names("ad.doubleclick.net", "b.example"))["kind"]
            .to_list()
        )

    assert kind("hosts") == ["adverts", "policy"]
    assert kind("hosts", hosts="policy") == kind("games") == ["policy", "policy"]
