import json
import subprocess
import sys
import time

import pytest

from proxywatch.store.decisions import read_decisions
from tests.support.deployment import eventually
from tests.support.lines import HEADER, append, tmg
from tests.support.review import HOSTILE, PROPOSED, Office, a_morning, looks_elsewhere


def verdicts(office):
    return {decision.target: decision.verdict for decision in read_decisions(office.config.state_dir)}


def test_an_empty_state_has_nothing_to_review(tmp_path):
    office = Office(tmp_path)
    assert office.ask("proposals", "list").startswith("No proposals are pending.")
    assert office.ask("proposals", "list", "--json") == "[]\n"
    assert "0 still pending" in office.ask("proposals", "review")
    assert office.ask("proposals", "history") == "No decisions have been made.\n"


def test_list_puts_a_mirror_under_its_twin(office):
    rows = office.ask("proposals", "list").splitlines()
    first, second = (place for place, row in enumerate(rows) if "mp3fine2.example" in row or "mp3-fine.test" in row)
    assert second == first + 1
    assert " + mp3" in rows[second]
    assert any("songbox.example piracy 2 14 MB" in " ".join(row.split()) for row in rows)


def test_list_shows_twenty_and_all_shows_every_one(tmp_path):
    office = Office(tmp_path)
    names = [f"songs-{letter}-free-mp3-download.example" for letter in "abcdefghijklmnopqrstuvwxy"]
    office.replay(line for at, name in enumerate(names) for line in looks_elsewhere(4000 * at, name, f"10.0.0.{at}"))
    assert office.ask("proposals", "list").count(" songs-") == 20
    assert office.ask("proposals", "list", "--all").count(" songs-") == 25
    assert office.ask("proposals", "list", "--json").count('"target": "songs-') == 25


def test_list_needs_no_polars_while_the_allowlist_is_unchanged(office):
    script = "import sys, proxywatch.cli.app as a; a.app_for(sys.argv)(standalone_mode=False); print(*sys.modules)"
    line = [sys.executable, "-c", script, "proposals", "list", "--config", office.config_file]
    words = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
    assert "songbox.example" in words
    assert not {"polars", "numpy"} & set(words)


@pytest.mark.parametrize("entry", ["songbox.example", "*.SongBox.example", "help.songbox.example"])
def test_an_allowlist_edited_after_the_ranking_hides_a_proposal(office, entry):
    office.allowlist(entry)
    assert office.pending() == PROPOSED - {"songbox.example"}


def test_show_tells_the_trigger_the_window_and_who(office):
    story = " ".join(office.ask("proposals", "show", "https://www.songbox.example/a").split())
    assert "2 clients, 14 MB downloaded" in story
    assert "10.0.0.7 (CAMPUS\\asha) 9.0 MB 10.0.0.8 5.0 MB" in story
    assert "0:00 mp3fine.example on a blocklist +0:10 www.bing.com 1 request, 20 kB +0:20 dl.songbox.example" in story


def test_show_still_tells_the_story_once_the_proposal_has_gone(office):
    office.ask("proposals", "approve", "songbox.example", "--why", "ticket 41")
    office.replay([tmg(50_000, "news.example")])
    story = office.ask("proposals", "show", "songbox.example")
    assert all(part in story for part in ("ticket 41", "asked for the listed site", "Window 1 of 2"))
    assert "proxywatch explain" in office.refusal("proposals", "show", "news.example")


def test_text_from_a_log_sends_no_escape_and_is_no_markup(tmp_path):
    office = Office(tmp_path)
    office.replay(a_morning(user=HOSTILE))
    for words in (["proposals", "show", "songbox.example"], ["alerts", "--all"], ["explain", "mp3fine.example"]):
        shown = office.ask(*words)
        assert "[bold]<script>" in shown
        assert shown.replace("\n", "").isprintable()


def test_a_decision_records_who_when_and_why(office, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "imani")
    before = time.time()
    office.ask("proposals", "approve", "SongBox.example.", "--why", "ticket 41")
    (made,) = json.loads(office.ask("proposals", "history", "--json"))
    assert [made[key] for key in ("target", "category", "who", "why")] == [
        "songbox.example",
        "piracy",
        "imani",
        "ticket 41",
    ]
    assert before <= made["at"] <= time.time()
    assert "imani approved songbox.example ticket 41" in " ".join(office.ask("proposals", "history").split())


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_undo_makes_a_target_pending_again(office, verb):
    office.ask("proposals", verb, "songbox.example")
    assert office.pending() == PROPOSED - {"songbox.example"}
    office.ask("proposals", "undo", "songbox.example")
    assert (office.pending(), office.exported()) == (PROPOSED, [])
    assert "no decision" in office.refusal("proposals", "undo", "songbox.example")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("com", "public suffix"),
        (".co.uk", "public suffix"),
        ("github.io", "public suffix"),
        ("wordpress.com", "platform"),
        ("10.0.0.1", "no address on the internet"),
        ("203.0.113.0/24", "a range"),
        ("https://news.example/one-page", "a URL with a path"),
        ("a.example\n.com", "not one host name"),
        ("a.example\udcff", "not one host name"),
        ("<b>.example", "not a host name"),
        ("", "not a host name"),
        ("www.bank.example", "allowlisted"),
    ],
)
def test_one_unfit_target_stops_the_whole_approval(tmp_path, target, cause):
    office = Office(tmp_path)
    office.allowlist("bank.example")
    assert cause in office.refusal("proposals", "approve", "--unseen", "good.example", target)
    assert verdicts(office) == {}


def test_a_typo_is_caught_and_a_site_from_the_logs_is_taken(office):
    assert "did you mean songbox.example?" in office.refusal("proposals", "approve", "songbx.example")
    assert "was not proposed" in office.invoke("proposals", "approve", "news.example").stderr
    assert office.exported() == ["news.example"]


def test_nothing_is_approved_while_the_allowlist_is_unreadable(office):
    (office.folder / "allowed.txt").write_text("songbox.example", encoding="utf-16")
    assert "UTF-16" in office.refusal("proposals", "approve", "songbox.example")
    assert "UTF-16" in office.refusal("export", "--format", "plain")


def test_a_selection_is_shown_and_asked_about_first(office):
    declined = office.invoke("proposals", "approve", "--min-confidence", "0", keys="n\n")
    assert (declined.exit_code, verdicts(office)) == (1, {})
    assert "songbox.example" in declined.stdout
    office.ask("proposals", "approve", "--min-confidence", "0", keys="y\n")
    assert set(office.exported()) >= PROPOSED


def test_a_selection_goes_by_confidence_and_category(office):
    assert "No pending proposal" in office.ask("proposals", "approve", "--min-confidence", "1", "--yes")
    assert "No pending proposal" in office.ask("proposals", "approve", "--category", "gambling", "--yes")
    office.ask("proposals", "approve", "--category", "Piracy", "--yes")
    assert office.pending() == set()


@pytest.mark.parametrize("words", [[], ["--yes"], ["a.example", "--min-confidence", "0.9"]])
def test_approve_takes_names_or_a_selection(tmp_path, words):
    assert "either name the targets" in Office(tmp_path).refusal("proposals", "approve", *words)


def test_review_takes_one_key_for_a_site_and_its_mirrors_and_can_go_back(office):
    shown = office.ask("proposals", "review", keys="rb?arq")
    assert verdicts(office) == {
        "mp3-fine.test": "approved",
        "mp3fine2.example": "approved",
        "songbox.example": "rejected",
    }
    assert "Approved 2, rejected 1" in shown


def test_review_leaves_what_is_skipped(office):
    assert "3 still pending" in office.ask("proposals", "review", keys="ssq")


def test_review_that_decides_nothing_finds_no_fault_with_the_exports(office):
    office.configure(exports=[{"format": "plain", "path": "approved.txt"}])
    office.approve("songbox.example")
    assert "2 still pending" in office.ask("proposals", "review", keys="q")


def test_approving_names_the_mirrors_that_are_left_or_takes_them_too(office):
    assert "Mirrors are still pending: mp3-fine.test" in office.ask("proposals", "approve", "mp3fine2.example")
    office.ask("proposals", "undo", "mp3fine2.example")
    office.ask("proposals", "approve", "mp3fine2.example", "--mirrors")
    assert office.pending() == {"songbox.example"}


def test_one_client_and_a_plain_name_make_a_lead(office):
    office.replay(looks_elsewhere(50_000, "harbourtimes.example", "10.0.0.20"))
    assert "harbourtimes.example" not in office.ask("proposals", "list", "--all")
    leads = json.loads(office.ask("proposals", "list", "--leads", "--json"))
    assert ("harbourtimes.example", "lead") in [(one["target"], one["status"]) for one in leads]
    assert PROPOSED.isdisjoint(one["target"] for one in leads)


def test_allow_lies_over_an_approval_until_it_runs_out(office, monkeypatch):
    office.approve("songbox.example")
    office.ask("allow", "songbox.example", "--for", "30d")
    assert office.exported() == []
    assert "undo songbox.example" in office.refusal("proposals", "approve", "dl.songbox.example")
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert office.exported() == ["songbox.example"]
    office.ask("proposals", "undo", "songbox.example")
    assert verdicts(office) == {}


def test_undo_takes_back_the_allowance_first(office):
    office.approve("songbox.example")
    office.ask("allow", "songbox.example")
    assert "no longer allowed, and is approved again" in office.ask("proposals", "undo", "songbox.example")


def test_allowing_a_host_hides_the_proposal_that_would_block_it(office):
    office.ask("allow", "help.songbox.example")
    assert office.pending() == PROPOSED - {"songbox.example"}


@pytest.mark.parametrize("span", ["30", "soon", "0s", "999999w"])
def test_allow_refuses_a_bad_duration(tmp_path, span):
    assert "--for: expected" in Office(tmp_path).refusal("allow", "a.example", "--for", span)


def test_the_running_daemon_acts_on_decisions_and_keeps_the_exports_current(tmp_path):
    office = Office(tmp_path, exports=[{"format": "plain", "path": "out/plain.txt"}])
    export, log = tmp_path / "out/plain.txt", office.logs / "live.w3c"
    with office.running() as daemon:
        assert export.read_text() == ""
        office.approve("songbox.example")
        daemon.wait_for("reloaded")
        append(log, HEADER + tmg(200, "www.songbox.example"))
        alerts = eventually(office.alerts)
        assert [(alert["site"], alert["severity"]) for alert in alerts] == [("songbox.example", "high")]
        assert export.read_text() == "songbox.example\n"
        office.allowlist("songbox.example")
        eventually(lambda: export.read_text() == "")
