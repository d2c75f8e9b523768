import pytest

from proxywatch.store.decisions import Decision, record_decisions
from tests.support.deployment import Deployment
from tests.support.lines import tmg

LISTED = "www.mp3fine.example"
MIRROR = "mp3fine2.example"
DAY = 86_400


def evasion(at, host, client="10.0.0.7", refused=LISTED):
    """A refusal, a search, and a download from what it found."""
    return [
        tmg(at, refused, client, denied=True),
        tmg(at + 20, "www.bing.com", client),
        tmg(at + 40, host, client, referer="www.bing.com"),
        tmg(at + 70, host, client, referer=host, path="/a.mp3", mime="audio/mpeg", size=6_000_000),
    ]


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
            tmg(50, "mp3fine4.example"),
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
        school.replay([tmg(day * DAY, LISTED, f"10.0.0.{day}"), tmg(day * DAY + 99, "plain.example", f"10.0.0.{day}")])
        confidences.append(school.proposals()["plain.example"]["confidence"])
    assert confidences[0] < confidences[1] < confidences[2]


def test_proposal_is_withdrawn_when_others_turn_out_to_use_the_site(school):
    school.replay(evasion(0, "songlibrary.example"))
    assert "songlibrary.example" in school.proposals()
    school.replay(everyday_use(2 * DAY, "songlibrary.example"))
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


@pytest.mark.parametrize(
    "host",
    [
        "github.io",
        "co.uk",
        "www.tumblr.com",
        "198.51.100.7",
        "drive.google.com",
        "duckduckgo.com",
        "dl.mp3fine.example",
    ],
)
def test_suffixes_platforms_addresses_infrastructure_and_listed_sites_are_never_proposed(school, host):
    school.configure(thresholds={"bpn": 1, "proposal": 0})
    school.replay(evasion(0, host))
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
