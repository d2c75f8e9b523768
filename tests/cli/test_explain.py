import pytest

from tests.support.lines import tmg
from tests.support.review import Office, looks_elsewhere

CASINO = "online-casino-slots777.bet"
PLAIN = "harbourtimes.example"
HOUR, DAY = 3600, 86_400


def explain(office, destination):
    return " ".join(office.ask("explain", destination).split())


def visits(at, host, clients=8, **how):
    return [tmg(at + number, host, f"10.0.2.{number}", **how) for number in range(clients)]


def quiet_weeks():
    """Enough later traffic for what came before to be tallied."""
    return [line for day in (8, 16, 24) for line in visits(day * DAY, "news.example", 20)]


def test_a_listed_site_gets_its_line_and_its_alerts(office):
    told = explain(office, "http://www.mp3fine.example/song")
    assert "Alerted 4 times, by a blocklist" in told
    assert "piracy.txt, line 1" in told
    assert "10.0.0.7 (CAMPUS\\asha)" in told


def test_a_quiet_site_gets_its_score_beside_the_threshold(office):
    told = explain(office, "news.example")
    assert "No alert: it is on no blocklist; the network scored it 0." in told
    assert "under the threshold of 1; the detector set gave it no score" in told
    assert "Not proposed" in told
    assert "songbox.example is proposed" in explain(office, "dl.songbox.example")
    office.allowlist("help.songbox.example")
    assert "Not proposed: the allowlist" in explain(office, "dl.songbox.example")


def test_a_models_alert_has_the_models_reasons_and_allow_ends_it(tmp_path):
    office = Office(tmp_path, thresholds={"bpn": 0.99})
    told = explain(office, CASINO)
    assert "no watched client has asked for it. A visit would alert" in told
    assert "name resembles gambling sites (" in told
    office.replay([tmg(100, CASINO)])
    assert "Alerted 1 time, by the network: name resembles gambling" in explain(office, CASINO)
    office.ask("allow", CASINO, "--why", "a statistics course")
    told = explain(office, CASINO)
    assert "It no longer alerts" in told
    assert "a statistics course" in told


def test_a_rejected_site_does_not_alert_and_says_why(tmp_path):
    office = Office(tmp_path, thresholds={"bpn": 0.99})
    office.ask("proposals", "reject", "--unseen", CASINO)
    office.replay([tmg(100, f"www.{CASINO}")])
    assert office.alerts() == []
    assert f"rejected {CASINO}. Not proposed" in explain(office, f"www.{CASINO}")


def test_a_site_listed_after_its_visit_says_so(office):
    (office.folder / "piracy.txt").write_text("news.example\n")
    assert "it is listed now, but was not when" in explain(office, "news.example")


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (visits(0, PLAIN), [], f"Not proposed: {PLAIN} is in wide use here"),
        ([], visits(2 * HOUR, PLAIN), "may be in wide use here"),
        (visits(-DAY, "news.example"), visits(2 * HOUR, PLAIN, path="/a.gif", mime="image/gif"), "part of other pages"),
        ([], visits(2 * HOUR, PLAIN, 3, denied=True), "the proxy refuses most requests"),
        ([], visits(2 * HOUR, PLAIN, 1, denied=True), "the proxy has refused"),
    ],
    ids=["wide use", "first hour", "background", "mostly refused", "refused since"],
)
def test_the_guard_that_keeps_a_site_from_being_proposed_is_named(tmp_path, before, after, why):
    office = Office(tmp_path)
    office.replay([*before, *looks_elsewhere(60, PLAIN, "10.0.0.7"), *after, *quiet_weeks()])
    assert office.proposals() == {}
    assert why in explain(office, PLAIN)


def test_a_refusal_from_before_the_evidence_is_no_reason(tmp_path):
    office = Office(tmp_path)
    window = [tmg(DAY, "mp3fine.example"), tmg(DAY + 800, PLAIN), tmg(DAY + 810, PLAIN)]
    office.replay([*visits(0, PLAIN, 1, denied=True), *window, *quiet_weeks()])
    assert "is under the threshold of 0.6 (visited 13 min after" in explain(office, PLAIN)


def test_a_search_engine_and_lapsed_evidence_are_named_as_reasons(office):
    assert "Not proposed: bing.com is a search engine" in explain(office, "www.bing.com")
    office.replay(visits(32 * DAY, "news.example", 40))
    assert "Not proposed: its evidence is over 30 days old" in explain(office, "songbox.example")


@pytest.mark.parametrize(
    ("line", "destination"),
    [
        ("0.0.0.0 other.example A.Example", "www.a.example"),
        ("||a.example^", "a.example"),
        ("*.a.example.", "b.a.example"),
        ("https://a.example:8443/", "a.example"),
        (".example", "a.example"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("203.0.113.0/24", "203.0.113.9"),
        ("2001:DB8:0::7", "2001:db8::7"),
    ],
)
def test_every_form_of_entry_is_found(tmp_path, line, destination):
    office = Office(tmp_path)
    office.allowlist("# a.example", "aa.example", line)
    told = explain(office, destination)
    assert "is on an allowlist" in told
    assert told.count("allowed.txt, line") == told.count("allowed.txt, line 3") == 1


def test_an_address_shows_the_names_that_it_served(office):
    told = explain(office, "203.0.113.9")
    assert "a bare address may serve many sites" in told
    assert "the highest 5 of 6" in told


@pytest.mark.parametrize("text", ["two words", "\x1b[2J", ""])
def test_what_is_no_destination_is_refused(tmp_path, text):
    assert "is not a host name or an address" in Office(tmp_path).refusal("explain", text)
