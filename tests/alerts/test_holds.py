import re
from collections import Counter

import pytest

from proxywatch.alerts.holds import HOLDS, MAX_MODEL_ALERTS_PER_WINDOW
from proxywatch.store.state import reading
from tests.support.deployment import Deployment, eventually
from tests.support.lines import HEADER, append, later, tmg
from tests.support.models import site_model
from tests.support.review import Office, looks_elsewhere
from tests.support.traffic import LISTED as TRAFFIC_LISTED
from tests.support.traffic import busy_traffic

LISTED = "www.mp3fine.example"
CASINO = "best-online-casino-slots.bet"
DAY = 86_400
STAFF = {"staff": {"members": ["10.0.9.0/24", "CAMPUS\\imani"], "may_use": ["Games", "piracy"]}}


def crowd(at, host):
    return [tmg(at + number, host, f"10.0.2.{number}") for number in range(8)]


def quiet_weeks(since=0):
    return [line for day in (8, 16, 24) for line in later(since + day * DAY)]


# By rule: lines that raise an alert or set the scene, and then one that only this rule holds back.
CASES = {
    "exempt": ([], tmg(0, LISTED, "10.0.9.1")),
    "allowlisted": ([], tmg(0, f"allowed.{CASINO}")),
    "rejected": ([], tmg(0, "rejected-casino-slots.bet")),
    "known_host": ([tmg(0, CASINO)], tmg(9000, CASINO, ip="203.0.113.77")),
    "wide_use": (
        [*crowd(0, f"allowed.{CASINO}"), *quiet_weeks()],
        tmg(25 * DAY, f"www.{CASINO}"),
    ),
    "established": ([], tmg(0, "www.netflix.com")),
    "infected": ([tmg(minute * 60, "198.51.100.9") for minute in range(90)], tmg(6000, CASINO)),
    "flagged_before": (
        [tmg(day * DAY, CASINO) for day in range(-100, -60)],
        tmg(-59 * DAY, f"www.{CASINO}"),
    ),
    "repeat": ([tmg(0, LISTED)], tmg(60, LISTED)),
    "advert": ([tmg(0, "adfarm.example", "10.0.0.8")], tmg(60, "adfarm.example")),
    "retry": (
        [tmg(minute * 60, LISTED, tunnel=True, size=900) for minute in range(16)],
        tmg(960, LISTED, tunnel=True, size=900),
    ),
    "part": ([tmg(0, LISTED, "10.0.0.8")], tmg(60, LISTED, path="/a.gif")),
    "limit": ([tmg(0, f"{number}-{CASINO}") for number in range(MAX_MODEL_ALERTS_PER_WINDOW)], tmg(1, CASINO)),
}


def test_every_rule_has_a_case():
    assert {*CASES, "history", "help_site", "nothing_sent"} == set(HOLDS)


@pytest.mark.parametrize("rule", CASES)
def test_rule_holds_a_hit_back_and_counts_it_and_explain_says_so(tmp_path, rule):
    scene, line = CASES[rule]
    office = Office(
        tmp_path, thresholds={"bpn": 0.95}, groups=STAFF, retention="10d" if rule == "flagged_before" else "90d"
    )
    office.blocklist("ads", "adfarm.example")
    office.allowlist(f"allowed.{CASINO}")
    office.ask("proposals", "reject", "--unseen", "rejected-casino-slots.bet")
    office.replay([tmg(-200 * DAY, "news.example"), *scene])
    alerts, held = office.alerts(), Counter(office.held())
    office.replay([line])
    assert (office.alerts(), Counter(office.held()) - held) == (alerts, {rule: 1})
    told = " ".join(office.ask("explain", re.search(r"\t(?:http://)?([\w.-]+\.(?:example|bet|com))", line)[1]).split())
    assert re.search(rf"{re.escape(HOLDS[rule].words)} \d+ {line.split()[0]}", told)


def test_history_is_counted_and_a_metric_counts_each_rule(school):
    append(log := school.logs / "a.w3c", HEADER + tmg(0, LISTED))
    with school.running() as daemon:
        append(log, tmg(60, LISTED) + tmg(70, LISTED))
        eventually(lambda: daemon.metric("held_total") == 2)
        assert daemon.metric('held_total{rule="history"}') == daemon.metric('held_total{rule="repeat"}') == 1
        assert daemon.metric('alerts_total{cause="blocklist",severity="high",urgent="false"}') == 1


@pytest.mark.parametrize(
    ("request_", "alerts"),
    [
        ({"host": "198.51.100.9", "upload": 900_000, "size": 5000}, 1),
        ({"host": "198.51.100.9", "upload": 9_000_000, "size": 8_000_000}, 0),
        ({"host": "stranger.example", "upload": 900_000, "size": 5000}, 0),
        ({"host": "stranger.example", "upload": 9_000_000, "size": 5000}, 1),
        ({"host": "198.51.100.9", "upload": 500, "size": 0}, 0),
    ],
)
def test_odd_first_request_alerts_only_if_it_sends_data(school, request_, alerts):
    school.configure(thresholds={"bpn": 1, "detectors": 0.9})
    school.config.state_dir.mkdir()
    site_model().save(school.config.model_path)
    school.replay([tmg(0, tunnel=True, seconds=40, **request_)])
    assert (len(school.alerts()), school.held()) == (alerts, {} if alerts else {"nothing_sent": 1})


def test_upload_to_a_known_address_is_judged_too_once_a_day(school):
    school.configure(thresholds={"bpn": 1})
    school.config.state_dir.mkdir()
    site_model().save(school.config.model_path)
    uploads = [tmg(hour * 3600, "198.51.100.9", upload=9_000_000, size=500) for hour in (1, 2, 26)]
    school.replay([tmg(0, "198.51.100.9", "10.0.0.8"), *uploads])
    assert ["uploaded 9.0 MB" in one and "used before" in one for one in school.told("reason")] == [True, True]


def test_help_site_on_a_list_by_mistake_is_counted_against_nobody(tmp_path):
    office = Office(tmp_path, help_sites=["https://Listening-Ear.example/"])
    office.blocklist("adult", "brook.org.uk", "listening-ear.example")
    office.replay(tmg(0, host, user="asha") for host in ("www.brook.org.uk", "chat.listening-ear.example"))
    told = " ".join(office.ask("explain", "brook.org.uk").split())
    assert (office.alerts(), office.held()) == ([], {"help_site": 2})
    assert HOLDS["help_site"].words in told
    assert "the adult list covers the help site brook.org.uk; it raises no alert" in office.ask("check")
    assert not re.search(r"asha|10\.0\.0\.7", told)


def test_earlier_alerts_on_a_site_go_once_it_is_known_as_a_help_site(tmp_path):
    office = Office(tmp_path)
    office.blocklist("adult", "listening-ear.example")
    office.replay(tmg(at, host, user="asha") for at in (0, 60) for host in ("www.listening-ear.example", LISTED))
    assert "listening-ear" in office.ask("client", "asha")
    office.configure(help_sites=["listening-ear.example"])
    office.replay(later(100))
    assert ["listening-ear" in (told := office.ask("client", "asha")), "mp3fine" in told] == [False, True]


def test_hits_that_raised_no_alert_go_too_once_their_site_is_known_as_a_help_site(tmp_path):
    def naming_people():
        with reading(office.config.state_dir) as state:
            tables = "held WHERE client != ''", "waiting", "triggers"
            return [state.sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]

    (office := Office(tmp_path, groups=STAFF)).blocklist("games", *(sites := ["a.example", "b.example", "c.example"]))
    office.replay([tmg(-30 * DAY, "www.c.example", denied=True), *quiet_weeks(-30 * DAY), *later(-DAY)])
    office.replay([tmg(0, "www.a.example", "10.0.9.1"), tmg(9, "news.example"), tmg(10, "www.b.example", tunnel=True)])
    assert naming_people() == [1, 1, 1]
    office.configure(help_sites=sites)
    office.replay([tmg(11, "news.example")])
    assert naming_people() == [0, 0, 0]


def test_rejected_tenant_of_a_hosting_service_is_held_back_as_rejected(tmp_path):
    (office := Office(tmp_path, thresholds={"bpn": 0.01})).replay(later(0))
    office.ask("proposals", "reject", tenant := "free-casino-slots.weebly.com", "--unseen")
    office.replay([tmg(100, f"www.{tenant}")])
    assert HOLDS["rejected"].words in " ".join(office.ask("explain", f"www.{tenant}").split())


def test_help_site_that_is_listed_as_a_threat_alerts(school):
    school.blocklist("malware", "brook.org.uk")
    school.replay([tmg(0, "www.brook.org.uk")])
    assert school.told("urgent") == [True]


def test_no_listed_visit_vanishes(tmp_path):
    school = Deployment(tmp_path, TRAFFIC_LISTED[:1])
    school.blocklist("malware", TRAFFIC_LISTED[1])
    school.blocklist("ads", TRAFFIC_LISTED[2])
    lines = [line for line in busy_traffic(3, 1500, in_order=True) if "198.51" not in line]
    waiting = school.replay(lines).waiting
    visits = sum(any(name in line.split("\t")[13] for name in TRAFFIC_LISTED) for line in lines)
    assert len(school.alerts()) + sum(school.held().values()) + waiting == visits > 300


@pytest.mark.parametrize("category", ["adult", "malware"])
@pytest.mark.parametrize("before", ["www.bing.com", "news.example"])
def test_grave_site_names_each_client_at_once_whatever_led_to_it(school, category, before):
    school.blocklist(category, "grave.example")
    school.replay(
        tmg(60 * pupil + delay, host, f"10.0.1.{pupil}", tunnel=True)
        for pupil in range(5)
        for delay, host in enumerate((before, "grave.example"))
    )
    assert school.told("client", "urgent") == [(f"10.0.1.{pupil}", True) for pupil in range(5)]
    assert {"probably only part of another page" in reason for reason in school.told("reason")} == {
        before == "news.example"
    }


def test_machine_that_repeats_a_threat_is_named_once_a_day_with_a_count(school):
    school.blocklist("malware", "c2.example")
    for hours in (range(10), range(10, 25)):
        school.replay(
            tmg(hour * 3600 + minute * 60, "c2.example", f"10.0.1.{n}")
            for hour in hours
            for minute in range(60)
            for n in range(2)
        )
    assert school.told("client", "count") == [("10.0.1.0", 1), ("10.0.1.1", 1), ("10.0.1.0", 1440), ("10.0.1.1", 1440)]
    assert "1,440 requests since the last alert" in school.told("reason")[-1]


def test_refused_threat_is_not_urgent_and_hides_neither_getting_through_nor_the_next_user(school):
    school.blocklist("malware", "c2.example")
    school.replay([tmg(0, "c2.example", denied=True), tmg(3600, "c2.example"), tmg(7200, "c2.example", user="omar")])
    assert school.told("urgent", "user") == [(False, None), (True, None), (True, "omar")]


def test_adverts_are_summed_up_once_a_day_even_if_they_look_opened_and_open_no_window(school):
    school.blocklist("hosts", "doubleclick.net")
    visits = [(hour * 3600, f"10.0.1.{hour}") for hour in range(25)]
    school.replay(
        tmg(at + delay, host, client)
        for at, client in visits
        for delay, host in ((0, "doubleclick.net"), (30, "double-click2.test"))
    )
    assert (school.told("kind", "count"), school.proposals()) == ([("adverts", 1), ("adverts", 24)], {})


def test_two_listed_hosts_of_one_platform_do_not_hide_each_other(school):
    school.blocklist("piracy", "songs.platform.example", "films.platform.example")
    school.blocklist("malware", "c2.platform.example")
    school.replay(tmg(at * 20, f"{host}.platform.example") for at, host in enumerate(("songs", "c2", "films")))
    assert school.told("category") == ["piracy", "malware", "piracy"]


def test_kind_can_be_set_in_the_config_and_check_shows_it(school):
    school.configure(categories={"Piracy": "safeguarding", "typo": "adverts"})
    school.replay([tmg(0, LISTED)])
    assert school.told("kind", "urgent") == [("safeguarding", True)]
    checked = school.command("check", check=True).stdout
    assert "category piracy, kind safeguarding" in checked
    assert "no blocklist has the category typo" in checked


def test_group_is_exempt_from_its_categories_only_and_opens_no_window(school):
    school.configure(groups=STAFF)
    school.blocklist("games", "play.example", "both.example", "trap.example")
    school.blocklist("gambling", "both.example")
    school.blocklist("malware", "trap.example")
    school.replay([*looks_elsewhere(0, "mp3fine2.example", "10.0.9.1"), tmg(9, "play.example", user="campus\\IMANI")])
    assert (school.alerts(), school.proposals()) == ([], {})
    school.replay(
        tmg(9000, host, client)
        for client in ("10.0.9.1", "10.0.0.7")
        for host in ("play.example", "both.example", "trap.example")
    )
    assert school.told("category") == ["gambling", "malware", "games", "games", "malware"]


@pytest.mark.parametrize("networks", [False, True])
def test_one_address_behind_two_proxies_is_two_clients_only_in_two_networks(school, networks):
    names = ("north", "south")
    school.configure(
        sources=[{"path": f"logs/{name}*", "name": name, "network": name if networks else None} for name in names]
    )
    (school.logs / "north").write_text(HEADER + tmg(0, LISTED) + tmg(9000, "a.example") + tmg(20_000, LISTED))
    (school.logs / "south").write_text(HEADER + tmg(60, "mp3fine2.example") + tmg(20_000, LISTED, ip="203.0.113.9"))
    school.command("replay", *school.logs.iterdir(), check=True)
    assert school.told("source", "client") == [(name, "10.0.0.7") for name in ("north", *names[: 1 + networks])]
    assert len(set(school.told("id"))) == 2 + networks
    assert list(school.proposals()) == ([] if networks else ["mp3fine2.example"])


def test_retries_and_repeats_over_midnight_are_counted_alike_however_the_log_is_cut(tmp_path):
    def outcome(school, parts):
        school.blocklist("malware", "c2.example")
        for part in parts:
            school.replay(part)
        with reading(school.config.state_dir) as state:
            return school.alerts(), sorted(state.sql.execute("SELECT * FROM held"))

    lines = [
        tmg(at + machine, host, f"10.0.1.{machine}", denied=host != "c2.example")
        for at in range(80_000, 180_000, 240)
        for machine, host in enumerate(["mp3fine.example", "c2.example"] * 2)
    ]
    whole = outcome(Deployment(tmp_path / "whole"), [lines])
    assert outcome(Deployment(tmp_path / "cut"), [lines[at : at + 333] for at in range(0, len(lines), 333)]) == whole
    assert max(alert.get("count", 1) for alert in whole[0]) > 300
