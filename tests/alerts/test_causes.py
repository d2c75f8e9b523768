import json

from proxywatch.alerts import holds
from proxywatch.service.replay import replay
from tests.support.deployment import Deployment
from tests.support.lines import SHARED, needs_real_logs, tmg

LISTED = "www.mp3fine.example"
SUSPECT = "best-online-casino-slots-{}.bet"
MODELS_ON = {"bpn": 0.95}


def test_listed_site_that_got_through_is_a_high_alert_with_a_reason(school):
    school.replay([tmg(0, "news.example"), tmg(60, LISTED, user="SCHOOL\\asha", path="/a?secret=1")])
    (alert,) = school.alerts()
    assert alert | {"id": None, "scores": None} == {
        "id": None,
        "time": "2026-09-08T00:01:00Z",
        "client": "10.0.0.7",
        "user": "SCHOOL\\asha",
        "host": LISTED,
        "ip": "203.0.113.9",
        "site": "mp3fine.example",
        "inferred": False,
        "outcome": "allowed",
        "severity": "high",
        "detected_by": ["blocklist"],
        "scores": None,
        "category": "piracy",
        "kind": "policy",
        "listed_as": "mp3fine.example",
        "urgent": False,
        "count": 1,
        "source": "logs/*",
        "reason": "mp3fine.example is on the piracy blocklist and got through",
    }


def test_paths_and_queries_are_stored_nowhere_and_files_are_private(school):
    school.replay([tmg(0, LISTED, path="/hunter2?token=hunter2"), tmg(30, "other.example", path="/hunter2")])
    for path in [school.alert_log, *(school.folder / "state").iterdir()]:
        assert b"hunter2" not in path.read_bytes()
        assert path.stat().st_mode & 0o007 == 0


def test_client_alerts_once_a_window_for_a_site(school):
    school.replay(tmg(minute * 60, LISTED) for minute in range(40))
    assert [time[11:16] for time in school.told("time")] == ["00:00", "00:16", "00:32"]


def test_users_behind_one_address_alert_apart_but_anonymous_is_not_another_user(school):
    school.replay(tmg(at, LISTED, user=user) for at, user in enumerate(["asha", "anonymous", "omar", "asha"]))
    assert school.told("user") == ["asha", "omar"]


def test_refusal_is_info_and_does_not_hide_getting_through_afterwards(school):
    school.replay([tmg(0, LISTED, denied=True), tmg(20, LISTED), tmg(40, LISTED, denied=True), tmg(60, LISTED)])
    assert school.told("outcome", "severity") == [("denied", "info"), ("allowed", "high")]


def test_bare_address_counts_for_its_referers_site(school):
    school.replay([tmg(0, "198.51.100.4", ip="198.51.100.4", referer=LISTED, mime="image/gif")])
    assert school.told("site", "ip", "inferred") == [("mp3fine.example", "198.51.100.4", True)]


def test_listed_range_covers_a_named_host_but_the_allowlist_wins(tmp_path):
    school = Deployment(tmp_path, listed=["203.0.113.0/24", "mp3fine.example"], allowlists=["fine.txt"])
    (tmp_path / "fine.txt").write_text("help.mp3fine.example\n")
    school.replay([tmg(0, "help.mp3fine.example"), tmg(60, "hosted.example"), tmg(120, "far.example", ip="192.0.2.1")])
    assert school.told("host") == ["hosted.example"]


def test_ignored_clients_raise_nothing(tmp_path):
    school = Deployment(tmp_path, ignore_clients=["10.9.0.0/16", "staff"])
    school.replay([tmg(0, LISTED, "10.9.1.1"), tmg(1, LISTED, "10.0.0.2", "staff"), tmg(2, LISTED, "10.0.0.3")])
    assert school.told("client") == ["10.0.0.3"]


def test_model_alerts_on_a_new_name_once_and_not_when_it_moves_address(tmp_path):
    school = Deployment(tmp_path, thresholds=MODELS_ON)
    host = SUSPECT.format(1)
    school.replay([tmg(0, "www.wikipedia.org"), tmg(60, host), tmg(9000, host, "10.0.0.8", ip="203.0.113.77")])
    assert school.told("host", "severity", "detected_by", "category") == [(host, "medium", ["bpn"], "gambling")]
    assert school.alerts()[0]["scores"]["bpn"] >= 0.95
    assert school.status()["destinations"] == 3


def test_one_clients_flood_of_names_is_capped_and_counted_and_blinds_nobody(tmp_path):
    school = Deployment(tmp_path, thresholds=MODELS_ON)
    flood = [tmg(number // 20, SUSPECT.format(number), "10.6.6.6") for number in range(5000)]
    story = [tmg(100, LISTED, denied=True), tmg(130, "mp3fine2.example")]
    school.replay([*flood[:2000], story[0], *flood[2000:2600], story[1], *flood[2600:]])
    clients = school.told("client")
    assert clients.count("10.6.6.6") == holds.MAX_MODEL_ALERTS_PER_WINDOW + 1  # and the finding on its spray
    assert "10.0.0.7" in clients
    assert list(school.proposals()) == ["mp3fine2.example"]
    assert school.status()["over_limits"] == school.held()["limit"] > 0
    assert school.held()["infected"] > 4000


@needs_real_logs
def test_real_tmg_logs_with_youtube_listed(tmp_path):
    school = Deployment(tmp_path, listed=["youtube.com"], thresholds={})
    logs = sorted((SHARED / "logs/tmg2010").iterdir())
    first, second = replay(school.config, logs), replay(school.config, logs)
    assert (first.lines, first.rejected, second.lines, second.alerts) == (9992, 0, 0, 0)
    on_youtube = [client for client, name in school.told("client", "site") if name == "youtube.com"]
    assert len(on_youtube) == len(set(on_youtube)) >= 70
    assert len(school.alerts()) - len(on_youtube) <= 10
    assert "10.111.255.21" not in json.dumps(school.told("host", "ip", "site"))
    assert school.proposals() == {}


def test_flagged_site_in_daily_use_is_not_new_again_when_its_destination_expires(tmp_path):
    school = Deployment(tmp_path, thresholds=MODELS_ON, retention="10d")
    school.replay(tmg(day * 86_400, SUSPECT.format(1)) for day in range(-70, 0))
    assert len(school.alerts()) == 1
