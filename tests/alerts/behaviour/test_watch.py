import json
import random
import re
import string
from itertools import pairwise

import pytest

from proxywatch.alerts.behaviour.calls import CALL, FAMILIAR_MACHINES
from proxywatch.alerts.behaviour.signs import KEPT_CALLS
from proxywatch.store.state import reading
from tests.support.deployment import Deployment, eventually
from tests.support.lines import HEADER, MIDNIGHT, append, later, tmg
from tests.support.review import Office

C2 = "quiet-relay.example"
HOUR, DAY, MB = 3600, 86_400, 1_000_000
SYLLABLES = ["bar", "ton", "wood", "field", "green", "hill", "mar", "lake", "shop", "art"]


def beat(hosts=(C2,), period=60, span=2 * HOUR, jitter=0.0, missed=0.0, since=0, **request):
    chance, at, lines = random.Random(1), 0, []
    while (at := at + period * chance.uniform(1 - jitter, 1 + jitter)) < span:
        if chance.random() >= missed:
            lines.append(tmg(round(since + at), hosts[len(lines) % len(hosts)], **{"size": 500} | request))
    return lines


def at_random(host, count, mean_gap):
    chance, at = random.Random(2), 0
    return [tmg(round(at := at + chance.expovariate(1 / mean_gap)), host, size=500) for _ in range(count)]


def plain_names(count):
    return [f"{SYLLABLES[n % 10]}{SYLLABLES[n // 10 % 10]}{SYLLABLES[n // 100 % 10]}.example" for n in range(count)]


def generated_names(count):
    chance = random.Random(3)
    return ["".join(chance.choices(string.ascii_lowercase, k=14)) + ".com" for _ in range(count)]


def tries(hosts, span=600, **request):
    chance = random.Random(4)
    return in_order(tmg(chance.randrange(span), host, **request) for host in hosts)


def browsing(span, every, parts=("www.wikipedia.org", "www.google.com", "www.bbc.co.uk", "www.gstatic.com") * 2):
    return [tmg(at, host) for at in range(0, span, every) for host in parts]


def in_order(*parts):
    return sorted((line for part in parts for line in part), key=lambda line: line.split("\t")[3:5])


def findings(school):
    return [alert for alert in school.alerts() if alert["detected_by"] == ["behaviour"]]


def test_beat_of_one_a_minute_is_named_once_within_two_hours_in_plain_words(school):
    school.replay(beat(["198.51.100.9"], span=10 * HOUR, user="asha", ip="198.51.100.9"))
    (alert,) = school.alerts()
    assert alert["reason"] == "has called 198.51.100.9 every 60 s for 62 min; no other machine uses it"
    expected = {"client": "10.0.0.7", "user": "asha", "ip": "198.51.100.9", "urgent": True, "severity": "medium"}
    assert alert | expected == alert
    assert (alert["detected_by"], alert["time"]) == (["behaviour"], "2026-09-08T01:04:00Z")
    assert school.held()["repeat"] > 0


INFECTIONS = {
    "jitter": (beat(jitter=0.5), f"called {C2} every"),
    "gaps": (beat(missed=0.4, span=5 * HOUR), "every 60 s"),
    "names in turn": (beat(plain_names(25)), "and 22 more every 60 s"),
    "addresses in turn": (beat([f"198.51.100.{n}" for n in range(1, 9)]), "and 5 more every 60 s"),
    "side by side": (
        in_order(*(beat([host], 120, since=n * n * 3) for n, host in enumerate(plain_names(6)))),
        "and 3 more every 2 min",
    ),
    "several requests a call": (in_order(beat(), beat(since=2), beat(since=4)), f"called {C2} every"),
    "asking and then answering": (in_order(beat(), beat(since=15)), f"called {C2} every 60 s"),
    "a name that sounds like a help site": (beat(["health-sync.example"]), "health-sync.example"),
    "beside a page every 23 seconds": (in_order(beat(), browsing(2 * HOUR, 23)), C2),
    "refused": (beat(denied=True), "none of it got through"),
    "beside browsing": (in_order(beat(span=3 * HOUR), browsing(3 * HOUR, 47), at_random("a.example", 150, 70)), C2),
    "spray": (tries(plain_names(100)), "unfamiliar names in"),
    "generated names": (tries(generated_names(40)), "unfamiliar names in"),
    "generated names beside browsing": (in_order(tries(generated_names(150)), browsing(600, 25)), "unfamiliar names"),
    "sweep": (tries([f"198.51.100.{n}" for n in range(1, 120)]), "bare addresses in"),
    "upload to a stranger": ([tmg(n * 70, C2, upload=20 * MB) for n in range(8)], "uploaded 100 MB within an hour"),
}


@pytest.mark.parametrize("case", INFECTIONS)
def test_sign_of_infection_is_one_urgent_alert(school, case):
    lines, words = INFECTIONS[case]
    school.replay(line.replace("203.0.113.9", "-") for line in lines)
    assert [(alert["urgent"], words in alert["reason"]) for alert in findings(school)] == [(True, True)], findings(
        school
    )


HARMLESS = {
    "an established service": beat(["telemetry.microsoft.com"]),
    "a provider's own host under a public suffix": beat(["update.googleapis.com"]),
    "a help site": beat(["chat.childline.org.uk"]),
    "a slow updater": beat(period=900, span=DAY),
    "a video": beat(period=6, span=HOUR, size=900_000),
    "a steady stream": at_random(C2, 5000, 0.2),
    "random times": at_random(C2, 500, 30),
    "a page's parts": in_order(browsing(2 * HOUR, 60), beat()),
    "heavy browsing": in_order(browsing(HOUR, 40), tries(plain_names(300), HOUR)),
    "a video call": [tmg(0, "198.51.100.9", tunnel=True, upload=300 * MB, size=250 * MB, seconds=3000)],
    "a chat's tunnel": [tmg(0, "wss.slack.com", tunnel=True, seconds=DAY)],
}


@pytest.mark.parametrize("case", HARMLESS)
def test_harmless_habit_stays_quiet(school, case):
    school.replay(HARMLESS[case])
    assert school.alerts() == []


@pytest.mark.parametrize(("machines", "named"), [(5, 5), (2 * FAMILIAR_MACHINES, 0)])
def test_what_many_machines_call_is_familiar_but_not_what_a_few_do(school, machines, named):
    school.replay(in_order(*(beat(client=f"10.0.1.{n}", since=n) for n in range(machines))))
    assert ["only 4 other machines" in alert["reason"] for alert in findings(school)] == [True] * named
    assert [(one["target"], one["category"]) for one in school.proposals().values()] == [(C2, "malware")] * bool(named)


def test_site_that_was_first_reached_from_another_page_is_only_a_lead(school):
    school.replay([tmg(55, "www.bing.com"), *beat()])
    assert (len(findings(school)), school.proposals()) == (1, {})
    school.configure(thresholds={"proposal": 0.5})
    assert list(school.proposals()) == [C2]


def test_destination_is_proposed_subject_to_the_guards(school):
    school.replay(in_order(beat(denied=True), beat(["198.51.100.9"], client="10.0.0.8", ip="198.51.100.9")))
    school.replay(tries(plain_names(100), client="10.0.0.9"))
    assert (len(findings(school)), school.proposals()) == (3, {})


@pytest.mark.parametrize(("category", "alerts"), [("hosts", 1), ("games", 0)])
def test_list_whose_name_tells_nothing_does_not_make_a_site_familiar(school, category, alerts):
    school.blocklist(category, C2)
    school.replay(beat(denied=True))
    assert len(findings(school)) == alerts


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (tmg(0, "www.dropbox.com", upload=900 * MB), "uploaded 900 MB within an hour"),
        (tmg(0, "www.dropbox.com", tunnel=True, size=5000 * MB), "took through tunnels 5.0 GB"),
        (tmg(0, C2, tunnel=True, seconds=14 * HOUR), "open for 14 hours"),
    ],
)
def test_load_beyond_habit_is_told_but_is_not_urgent(school, line, words):
    school.replay([line])
    assert [(alert["urgent"], words in alert["reason"]) for alert in findings(school)] == [(False, True)]


def test_upload_in_small_pieces_adds_up(school):
    school.replay(tmg(n, "www.dropbox.com", upload=64_000, size=300) for n in range(2000))
    assert ["uploaded 100 MB" in alert["reason"] for alert in findings(school)] == [True]


def test_nightly_backup_becomes_a_habit_and_far_more_is_told_again(school):
    sizes = [500, 500, 600, 9000]
    school.replay(tmg(day * 2 * DAY, "www.dropbox.com", upload=size * MB) for day, size in enumerate(sizes))
    assert [re.findall(r"\d[\d.]* .B", alert["reason"]) for alert in findings(school)] == [
        ["500 MB"],
        ["9.0 GB", "543 MB"],
    ]


def test_finding_repeats_daily_until_it_is_allowed(tmp_path):
    office = Office(tmp_path)
    office.replay(beat(period=120, span=2 * DAY))
    assert len(findings(office)) == 2
    assert "by what the machine did over time" in " ".join(office.ask("explain", C2).split())
    office.ask("allow", C2)
    office.replay(beat(period=120, span=2 * DAY, since=2 * DAY))
    assert len(findings(office)) == 2


def test_beat_from_before_the_first_start_is_named_as_it_goes_on(school):
    lines = beat(span=3 * HOUR)
    append(log := school.logs / "a.w3c", HEADER + "".join(lines[:100]))
    with school.running():
        eventually(lambda: school.lines_read() == 100)
        assert (school.alerts(), set(school.held())) == ([], {"history"})
        append(log, "".join(lines[100:]))
        assert eventually(lambda: findings(school))


@pytest.mark.parametrize("is_bumped", [False, True])
def test_squids_own_format_will_do_and_a_handshake_is_no_failure(school, is_bumped):
    def lines(at, host, client):
        results = ["NONE_NONE/200 0"] * is_bumped + ["TCP_TUNNEL/200 4000"]
        return "".join(
            f"{MIDNIGHT + at}.000 5 {client} {one} CONNECT {host}:443 - HIER_DIRECT/203.0.113.9 -\n" for one in results
        )

    text = "".join(lines(n * n, host, "10.0.0.8") for n, host in enumerate(plain_names(40)))
    (log := school.logs / "access.log").write_text(
        text + "".join(lines(2000 + n * 60, C2, "10.0.0.7") for n in range(90))
    )
    school.command("replay", log, check=True)
    assert school.told("client", "outcome") == [("10.0.0.7", "allowed")]


def test_cuts_and_restarts_change_nothing(tmp_path):
    lines = in_order(
        beat(jitter=0.3, span=4 * HOUR),
        browsing(4 * HOUR, 170),
        *(beat(["agent.example"], client=f"10.0.1.{n}", since=n * 300, span=HOUR) for n in range(14)),
        tries(generated_names(90), 4 * HOUR, client="10.0.0.9"),
        [tmg(n * 400, "www.dropbox.com", "10.0.0.8", upload=30 * MB) for n in range(20)],
    )
    whole, cut = Deployment(tmp_path / "whole"), Deployment(tmp_path / "cut")
    whole.replay(lines)
    edges = [0, *sorted(random.Random(5).sample(range(len(lines)), 9)), len(lines)]
    for first, last in pairwise(edges):
        cut.replay(lines[first:last])
    assert len(whole.alerts()) >= 3
    assert (cut.alerts(), cut.held(), cut.proposals()) == (whole.alerts(), whole.held(), whole.proposals())


def test_what_is_kept_of_a_machine_is_bounded_and_expires(school):
    def sizes():
        with reading(school.config.state_dir) as state:
            return dict(state.sql.execute("SELECT client, length(calls) FROM machines"))

    school.configure(retention="2d")
    school.replay(tries(plain_names(1000), HOUR))
    assert sizes() == {"10.0.0.7": KEPT_CALLS * CALL.itemsize}
    school.replay(line for day in (8, 16) for line in later(day * DAY))
    assert "10.0.0.7" not in sizes()


def test_spray_is_counted_but_only_a_few_of_its_sites_are_kept(tmp_path):
    (office := Office(tmp_path)).replay(tries(plain_names(1000), HOUR))
    (machine,) = json.loads(office.ask("digest", "--json"))["machines_to_check"]
    assert machine["requests"] > 700
    assert len(machine["sites"]) <= 60
    assert ".example and many more" in " ".join(office.ask("client", "10.0.0.7").split())


def test_machine_needs_no_checking_for_what_has_since_been_allowed(tmp_path):
    (office := Office(tmp_path)).blocklist("malware", "bad.example")
    office.replay(in_order(beat(), [tmg(5, "www.bad.example", "10.0.0.8")]))
    for allowed, left in (("other.example", 2), (C2, 1), ("bad.example", 0)):
        office.ask("allow", allowed)
        assert len(json.loads(office.ask("digest", "--json"))["machines_to_check"]) == left
