import re

import pytest

from proxywatch.proposals.guards import GUARDS_ON_NAME
from proxywatch.store.decisions import Decision, record_decisions
from tests.support.deployment import Deployment
from tests.support.lines import later, tmg
from tests.support.review import Office

LISTED = "www.mp3fine.example"
MIRROR = "mp3fine2.example"
TELLING = "free-movies-torrent-download.example"
PLAIN = "harbourtimes.example"
DAY = 86_400


def evasion(at, host, client="10.0.0.7", refused=LISTED):
    """A refusal, a search, and a download from what it found."""
    return [
        tmg(at, refused, client, denied=True),
        tmg(at + 20, "www.bing.com", client),
        tmg(at + 40, host, client, referer="www.bing.com"),
        tmg(at + 70, host, client, referer=host, path="/a.mp3", mime="audio/mpeg", size=6_000_000),
    ]


def on_their_own(pupils, host, since=0, refused=LISTED):
    """Each pupil does that at another time."""
    return [line for one in range(pupils) for line in evasion(since + one * 2000, host, f"10.0.3.{one}", refused)]


def everyday_use(at, host, clients=8):
    return [tmg(at + number, host, f"10.0.2.{number}") for number in range(clients)]


def test_proposal_tells_its_story(school):
    school.replay(evasion(0, f"www.{MIRROR}"))
    (proposal,) = school.proposals().values()
    assert proposal["confidence"] > 0.9
    assert "40 s after" in proposal["reason"]
    assert "mirror of mp3fine.example" in proposal["reason"]
    expected = {
        "target": MIRROR,
        "category": "piracy",
        "status": "pending",
        "clients": 1,
        "first_seen": "2026-09-08T00:00:40Z",
        "last_seen": "2026-09-08T00:01:10Z",
        "downloaded": 6_020_000,
        "addresses": ["203.0.113.9"],
    }
    assert {key: proposal[key] for key in expected} == expected


@pytest.mark.parametrize(("delay", "inside"), [(-301, False), (-300, True), (900, True), (901, False)])
def test_window_reaches_five_minutes_back_and_fifteen_on(school, delay, inside):
    school.configure(thresholds={"bpn": 1, "proposal": 0.01})
    school.replay(line for _, line in sorted([(1000, tmg(1000, LISTED)), (1000 + delay, tmg(1000 + delay, MIRROR))]))
    assert (MIRROR in school.proposals()) == inside


def test_tunnel_counts_by_when_it_started(school):
    school.replay([tmg(0, LISTED), tmg(60, MIRROR, tunnel=True, seconds=3000)])
    assert MIRROR in school.proposals()


def test_window_belongs_to_one_client_and_user(school):
    school.replay(
        [
            tmg(0, LISTED, user="asha"),
            tmg(30, "mp3fine2.example", "10.0.0.8", "asha"),
            tmg(40, "mp3fine3.example", user="omar"),
            tmg(500, "mp3fine4.example"),
        ]
    )
    assert list(school.proposals()) == ["mp3fine4.example"]


def test_refused_page_opens_a_window_with_no_alert_but_a_refused_advert_does_not(tmp_path):
    school = Deployment(tmp_path, listed=[])
    advert = [tmg(0, "news.example", "10.0.0.8"), tmg(1, "adfarm.example", "10.0.0.8", denied=True, path="/a.gif")]
    school.replay([*advert, *evasion(0, "adfarm2.example", "10.0.0.8")[1:], *evasion(100, MIRROR)])
    assert (school.alerts(), list(school.proposals())) == ([], [MIRROR])


def test_program_that_keeps_being_refused_opens_no_window(tmp_path):
    school = Deployment(tmp_path, listed=[])
    retries = [tmg(minute * 60, LISTED, denied=True, tunnel=True) for minute in range(30)]
    school.replay([*retries[:2], *evasion(60, MIRROR)[1:], *retries[2:]])
    assert school.proposals() == {}


def test_evidence_adds_up_across_clients_and_days(school):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    confidences = []
    for day in range(3):
        school.replay(evasion(day * DAY, "plain.example", f"10.0.0.{day}"))
        confidences.append(school.proposals()["plain.example"]["confidence"])
    assert confidences[0] < confidences[1] < confidences[2]


def test_proposal_is_withdrawn_when_others_turn_out_to_use_the_site(school):
    school.replay(evasion(0, TELLING))
    assert TELLING in school.proposals()
    school.replay(everyday_use(2 * DAY, TELLING))
    assert school.proposals() == {}


def test_proposal_lapses_when_old(school):
    school.replay(evasion(0, MIRROR))
    school.replay(everyday_use(29 * DAY, "news.example", 20))
    assert MIRROR in school.proposals()
    school.replay(everyday_use(31 * DAY, "news.example", 20))
    assert school.proposals() == {}


@pytest.mark.parametrize("others_come_first", [True, False])
def test_site_in_wide_use_is_not_proposed_even_on_a_first_day(school, others_come_first):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    host = MIRROR if others_come_first else "harbourtimes.example"
    school.replay([*everyday_use(0 if others_come_first else 200, host), *evasion(60, host)])
    assert school.proposals() == {}


def test_new_site_that_spreads_from_client_to_client_stays_proposed(school):
    spreading = [line for number in range(6) for line in evasion(DAY + number * 2000, MIRROR, f"10.0.3.{number}")]
    school.replay([*everyday_use(0, "news.example"), *spreading, *everyday_use(2 * DAY, MIRROR, 12)])
    assert school.proposals()[MIRROR]["confidence"] > 0.95


# By a word of each guard on names.
NEVER_PROPOSED = {
    "bare address": ["198.51.100.7"],
    "help or health": ["www.childline.org.uk", "www.samaritans.org", "school.example", "gamblersanonymous.example"],
    "government": ["www.nasa.gov", "www.ox.ac.uk", "www.khanacademy.org"],
    "many owners": ["github.io", "co.uk", "www.tumblr.com"],
    "search engine": ["duckduckgo.com", "tinyurl.com"],
    "adverts": ["doubleclick.net"],
}


def test_every_guard_on_names_has_cases():
    assert [sum(word in guard for word in NEVER_PROPOSED) for guard in GUARDS_ON_NAME] == [1] * len(NEVER_PROPOSED)


@pytest.mark.parametrize("guard", NEVER_PROPOSED)
def test_some_sites_are_never_proposed_whatever_the_evidence(tmp_path, guard):
    office = Office(tmp_path, thresholds={"bpn": 1, "proposal": 0}, help_sites=["ear.school.example"])
    hosts = NEVER_PROPOSED[guard]
    office.replay(line for place, host in enumerate(hosts) for line in on_their_own(6, host, place * DAY))
    assert office.proposals() == {}
    assert all(guard in " ".join(office.ask("explain", host).split()) for host in hosts)


def test_host_of_a_listed_site_is_not_proposed(school):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.replay(evasion(0, "dl.mp3fine.example"))
    assert school.proposals() == {}


@pytest.mark.parametrize("host", ["mp3fine.tumblr.com", "mp3fine.github.io"])
def test_on_a_hosting_platform_only_the_host_is_proposed(school, host):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.replay(evasion(0, host))
    assert list(school.proposals()) == [host]


@pytest.mark.parametrize(("allowed", "proposed"), [(MIRROR, []), (f"help.{MIRROR}", [f"files.{MIRROR}"])])
def test_nothing_allowlisted_would_be_blocked(tmp_path, allowed, proposed):
    school = Deployment(tmp_path, allowlists=["fine.txt"])
    (tmp_path / "fine.txt").write_text(allowed)
    school.replay(evasion(0, f"files.{MIRROR}"))
    assert list(school.proposals()) == proposed


def test_site_that_the_proxy_already_refuses_is_not_proposed(school):
    school.replay([tmg(0, LISTED), *(tmg(at, MIRROR, denied=True) for at in (30, 50)), tmg(70, MIRROR)])
    assert school.proposals() == {}


def test_rejected_site_is_not_proposed_and_an_approved_one_counts_as_listed(school):
    decisions = [Decision(MIRROR, "rejected", None, "admin", 0), Decision("tunes.example", "approved", "piracy", "", 0)]
    record_decisions(school.config.state_dir, decisions)
    school.replay([*evasion(0, MIRROR), tmg(200, "www.tunes.example")])
    assert school.proposals() == {}
    assert [alert["site"] for alert in school.alerts()] == ["mp3fine.example", "tunes.example"]


def test_mirror_that_spreads_in_the_logs_first_hour_stays_proposed(school):
    school.replay([*evasion(0, MIRROR), *everyday_use(600, MIRROR)])
    assert MIRROR in school.proposals()


def test_proposal_is_withdrawn_once_the_proxy_refuses_the_site(school):
    school.replay([*evasion(0, MIRROR), tmg(100, MIRROR), tmg(3600, MIRROR, "10.0.0.8", denied=True)])
    assert school.proposals() == {}


def test_person_who_reloads_a_refused_page_still_has_a_window(school):
    school.replay([*(tmg(minute * 60, LISTED, denied=True) for minute in range(7)), *evasion(420, MIRROR)])
    assert MIRROR in school.proposals()


def test_window_ends_on_time_after_a_history_from_many_years_before(school):
    school.replay(everyday_use(-15 * 365 * DAY, "news.example", 50))
    school.replay([tmg(0, LISTED), tmg(60, MIRROR), tmg(3600, "mp3fine3.example")])
    assert list(school.proposals()) == [MIRROR]


@pytest.mark.parametrize("days_later", [(), (8, 16, 24)])
def test_visit_to_a_help_site_is_in_no_timeline(tmp_path, days_later):
    office = Office(tmp_path)
    office.replay([*evasion(0, MIRROR), tmg(100, "www.childline.org.uk"), tmg(130, "listening-ear.example")])
    assert "listening-ear" in office.ask("proposals", "show", MIRROR)
    office.replay([line for day in days_later for line in later(day * DAY)])
    office.configure(help_sites=["listening-ear.example"])
    office.replay(later(25 * DAY))
    story = office.ask("proposals", "show", MIRROR)
    assert "www.bing.com" in story
    assert "childline" not in story
    assert "listening-ear" not in story


def test_site_that_only_sounds_like_help_is_in_no_timeline_and_raises_no_alert_unless_it_is_listed(tmp_path):
    office = Office(tmp_path, thresholds={"bpn": 0.9})
    office.blocklist("gambling", "casino-health.example")
    hosts = "casino-poker-addiction.example", "www.samaritans.example", "casino-health.example"
    office.replay([*evasion(0, MIRROR), *(tmg(100 + 30 * place, host) for place, host in enumerate(hosts))])
    told = office.ask("client", "10.0.0.7")
    assert [host in told for host in hosts] == [False, False, True]


def test_name_that_resembles_nothing_keeps_its_triggers_category(school):
    school.blocklist("social", "tiktok.com")
    school.configure(blocklists=["social.txt"], thresholds={"bpn": 1, "proposal": 0})
    school.replay(on_their_own(5, "www.youtube.com", refused="www.tiktok.com"))
    assert school.proposals()["youtube.com"]["category"] == "social"


def test_only_the_host_is_proposed_in_a_zone_of_a_hosting_service(school):
    school.replay(on_their_own(7, "songs.north.weebly.com"))
    assert list(school.proposals()) == ["songs.north.weebly.com"]


@pytest.mark.parametrize(("pupils", "proposed"), [(1, False), (2, False), (6, True)])
def test_plain_name_takes_several_pupils_on_their_own(school, pupils, proposed):
    school.replay(on_their_own(pupils, PLAIN))
    assert (PLAIN in school.proposals()) == proposed


@pytest.mark.parametrize("classes", [1, 6])
def test_classes_that_are_sent_elsewhere_are_one_event(school, classes):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.replay(
        tmg(lesson * 3600 + delay + pupil * 3, host, f"10.0.{lesson}.{pupil}", denied=not delay)
        for lesson in range(classes)
        for delay, host in ((0, "www.youtube.com"), (120, PLAIN))
        for pupil in range(25)
    )
    assert school.proposals()[PLAIN]["confidence"] < 0.2
    assert "counts as one event" in school.proposals()[PLAIN]["reason"]


def test_one_user_on_many_addresses_is_one_person(school):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    habit = [tmg(number * 600, MIRROR, f"10.0.2.{number}", "asha") for number in range(6)]
    school.replay([*habit, *(line.replace("anonymous", "asha") for line in on_their_own(6, PLAIN, DAY))])
    school.replay(evasion(2 * DAY, MIRROR))
    assert school.proposals()[MIRROR]["confidence"] > 0.6
    assert (school.proposals()[PLAIN]["clients"], school.proposals()[PLAIN]["confidence"] < 0.6) == (1, True)


def test_what_a_whole_network_does_behind_one_address_is_not_one_persons_trail(school):
    crowd = [tmg(hour * 3600 + n * 8, f"shop{n}.example") for hour in range(16) for n in range(440)]
    popular = [tmg(hour * 3600 + 3000, TELLING) for hour in range(8)]
    trail = [line for hour in range(8, 16) for host in (TELLING, PLAIN) for line in evasion(hour * 3600, host)]
    school.replay(sorted([*crowd, *popular, *trail], key=lambda line: line.split("\t")[4]))
    assert school.proposals() == {}


def test_refusals_on_another_port_say_nothing_of_a_site(school):
    others = [tmg(at, MIRROR, denied=True, tunnel=True).replace("443", "8443") for at in range(80, 200, 20)]
    school.replay([*evasion(0, MIRROR), *others])
    assert MIRROR in school.proposals()


@pytest.mark.parametrize(("pupils", "proposed"), [(2, False), (3, True)])
def test_established_site_takes_three_independent_events(school, pupils, proposed):
    school.blocklist("adult", "grave.example")
    school.replay(on_their_own(pupils, "www.pornhub.com", refused="grave.example"))
    assert [one["category"] for one in school.proposals().values()] == ["adult"] * proposed


@pytest.mark.parametrize(
    ("category", "listed", "visited"),
    [
        ("phishing", "harbourtimes01.icu", PLAIN),
        ("hosts", "schwab01.icu", "schwab.com"),
        ("piracy", "1stream.top", "stream.example"),
        ("piracy", "abcd1.top", "abcd.example"),
        ("piracy", "harbourtimes.weebly.com", PLAIN),
    ],
)
def test_imitation_ordinary_word_short_name_or_tenant_makes_no_mirror(school, category, listed, visited):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.blocklist(category, listed)
    school.replay(on_their_own(3, visited, refused=listed))
    assert not re.search("mirror|begins like", school.proposals()[visited]["reason"])


@pytest.mark.parametrize(
    ("listed", "visited", "words"),
    [
        ("123movies.test", "123movies.example", "mirror of 123movies.test"),
        ("zorbaflix.test", "zorbacdn.example", "begins like zorbaflix.test"),
    ],
)
def test_digits_make_a_word_distinctive_and_a_rare_stem_makes_a_relative(school, listed, visited, words):
    school.configure(thresholds={"bpn": 1, "proposal": 0.3})
    school.blocklist("warez", listed)
    school.replay(evasion(0, visited, refused=listed))
    assert words in school.proposals()[visited]["reason"]


def test_mirror_of_another_listed_site_is_proposed_under_that_sites_category(school):
    school.blocklist("warez", "zorbaflix.test")
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.replay(evasion(0, "zorbaflix9.example"))
    (proposal,) = school.proposals().values()
    assert (proposal["category"], proposal["brand"]) == ("warez", "zorbaflix")
    assert "mirror of zorbaflix.test" in proposal["reason"]


@pytest.mark.parametrize(
    ("host", "category"), [("hot-xxx-porn-videos.example", "adult"), ("best-casino-slots.example", "gambling")]
)
def test_category_agrees_with_the_reason(school, host, category):
    school.replay(on_their_own(3, host))
    assert school.proposals()[host]["category"] == category
    assert f"name resembles {category} sites" in school.proposals()[host]["reason"]


def test_tenant_is_judged_by_its_own_name_once_a_second_pupil_goes_there(school):
    tenants = "watch-free-movies-torrent-download.weebly.com", "year-nine-geography.weebly.com"
    school.replay(evasion(0, tenants[0]))
    assert school.proposals() == {}
    school.replay(line for place, host in enumerate(tenants, 1) for line in on_their_own(2, host, place * DAY))
    assert list(school.proposals()) == [tenants[0]]


@pytest.mark.parametrize("is_certain", [True, False])
def test_site_that_is_nearly_certain_is_a_trigger_itself(school, is_certain):
    followers = [tmg(DAY, MIRROR, "10.0.0.9"), tmg(DAY + 30, TELLING, "10.0.0.9")]
    school.replay([*(evasion(0, MIRROR) if is_certain else []), *followers])
    assert list(school.proposals()) == [MIRROR, TELLING] * is_certain
    assert not is_certain or f"visited the likely unwanted site {MIRROR}" in school.proposals()[TELLING]["reason"]


def test_approving_a_suspect_makes_its_earlier_windows_count(school):
    school.replay([tmg(0, MIRROR), tmg(30, TELLING)])
    record_decisions(school.config.state_dir, [Decision(MIRROR, "approved", "piracy", "admin", 0)])
    school.replay(later(100))
    assert list(school.proposals()) == [TELLING]


def test_listed_host_of_a_big_service_opens_a_window_and_its_search_engine_does_not(school):
    school.blocklist("warez", "sites.google.com")
    searches = [tmg(DAY + 9000, "www.google.com", "10.0.0.9"), tmg(DAY + 9020, "best-" + TELLING, "10.0.0.9")]
    trail = [line.replace("bing", "google") for line in evasion(DAY, TELLING, refused="sites.google.com")]
    school.replay([*everyday_use(0, "www.google.com", 30), *trail, *searches])
    assert list(school.proposals()) == [TELLING]
    assert "sites.google.com; the first page after a search" in school.proposals()[TELLING]["reason"]
