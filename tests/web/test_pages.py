"""What the pages say, and what their forms do."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from proxywatch.store.decisions import decision_history
from proxywatch.web.app import create_app
from tests.support.console import Visitor, a_bad_day, exported, school_with
from tests.support.lines import later, tmg
from tests.support.review import PROPOSED


@pytest.fixture(scope="module")
def in_force():
    """One app serves each test's school in turn, since compiling its templates takes longer than a test."""
    return {}


@pytest.fixture
def school(tmp_path, in_force):
    school = school_with(tmp_path, a_bad_day(), timezone="Asia/Kolkata")
    in_force["config"] = school.config
    if "app" not in in_force:
        in_force["app"] = create_app(lambda: in_force["config"])
    return school


@pytest.fixture
def desk(school, in_force):
    return Visitor(in_force["app"], "desk")


@pytest.fixture
def head(school, in_force):
    return Visitor(in_force["app"], "head")


def verdicts(school):
    return [(one.target, one.verdict, one.who) for one in decision_history(school.config.state_dir)]


def test_today_and_the_pages_behind_it_tell_the_day_in_the_schools_time(head, desk):
    today = head.read("/")
    assert "1 urgent alert 1 machine to check" in today
    assert "c2.example is on the malware blocklist and got through CAMPUS\\omar 10.0.0.5 Tue 8 Sep 18:50" in today
    assert "The daemon is not running" in today
    assert "Tell an admin" in desk.read("/")

    site = head.read("/search?q=https://C2.example/a/b")
    assert "Blocklist c2.example, on line 1 of" in site
    assert (
        "Requests 5, of which 0 refused Clients at least 1 First used 8 Sep 2026 18:50 Last used 8 Sep 2026 18:54"
        in site
    )

    client = head.read("/client?who=asha")
    assert "not a full browsing history" in client
    assert "Listed sites reached mp3fine.example piracy" in client
    assert "+0:20 dl.songbox.example" in client


def test_alerts_are_grouped_filtered_and_allowed(school, head):
    def sites(query):
        return re.findall(r"Allow this : (\S+)", head.read(f"/alerts?{query}"))

    assert sites("") == ["c2.example", "mp3fine.example"]
    assert sites("urgent=1") == sites("kind=threat") == sites("who=10.0.0.4/31") == ["c2.example"]
    assert sites("category=PIRACY") == sites("who=ASHA") == sites("group=piracy (policy)") == ["mp3fine.example"]
    assert "6 alerts from" in head.read("/alerts?refused=1")
    assert "No alerts match" in head.read("/alerts?category=games")

    said = head.post("/decide", head.fields("/alerts?kind=policy"), verdict="allow", why="a lesson", **{"for": "30d"})
    assert "Allowed mp3fine.example." in said
    assert sites("") == ["c2.example"]
    (decision,) = decision_history(school.config.state_dir)
    assert (decision.who, decision.why, round(decision.until - decision.at)) == ("head", "a lesson", 30 * 86_400)


def test_a_category_is_changed_and_a_decision_undone_from_a_sites_page(school, desk):
    page = "/site?name=songbox.example"
    desk.post("/decide", desk.fields("/proposals?target=songbox.example"), target="songbox.example", verdict="approve")
    assert re.search(r"approved by desk on [^,]*, as piracy", desk.read(page))
    assert re.search(
        r"by desk on [^,]*, as music", desk.post("/decide", desk.fields(page), verdict="approve", category="music")
    )
    stale = desk.fields(page)
    assert "No longer approved: songbox.example" in desk.post("/undo", stale)
    assert "taken back or replaced already" in desk.post("/undo", stale)
    assert exported(school) == set()


def test_a_decision_from_a_page_that_is_out_of_date_is_refused(school, desk, head):
    mine, theirs = (
        one.fields("/proposals?target=songbox.example") | {"target": "songbox.example"} for one in (desk, head)
    )
    head.post("/decide", theirs, verdict="approve")
    assert "approved songbox.example since that page was opened" in desk.post("/decide", mine, verdict="reject")
    assert "Rejected" in desk.post("/decide", mine, target="mp3fine2.example", verdict="reject")
    assert verdicts(school) == [("songbox.example", "approved", "head"), ("mp3fine2.example", "rejected", "desk")]


def test_two_reviewers_are_dealt_different_proposals_and_can_decide_at_one_moment(school, desk, head):
    dealt = [re.search(r'<h2 class="site">(.*?)<', one.get("/proposals").text)[1] for one in (desk, head)]
    assert dealt[0] != dealt[1]
    assert "desk has this one open too" in head.read(f"/proposals?target={dealt[0]}")

    def approve_all(visitor):
        fields = visitor.fields("/proposals") | {"seen": 0, "verdict": "approve"}
        for target in sorted(PROPOSED):
            visitor.client.post("/decide", data=fields | {"target": target})

    with ThreadPoolExecutor() as pool:
        list(pool.map(approve_all, (desk, head)))
    assert sorted(target for target, *_ in verdicts(school)) == sorted(PROPOSED)
    assert exported(school) == PROPOSED


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"target": []}, "No site was ticked"),
        ({"target": "co.uk"}, "public suffix"),
        ({"target": "songbox.example\nevil.example"}, "not one host name"),
        ({"target": "songbox.example", "why": "x" * 301}, "at most 300"),
    ],
)
def test_a_bad_decision_is_explained_and_changes_nothing(school, desk, fields, said):
    assert said in desk.post("/decide", desk.fields("/proposals") | fields, verdict="approve")
    assert verdicts(school) == []


def test_an_export_that_cannot_be_written_is_told_and_the_decision_kept(school, desk):
    (school.folder / "approved.txt").unlink()
    (school.folder / "approved.txt").mkdir()
    said = desk.post("/decide", desk.fields("/proposals"), target="songbox.example", verdict="approve")
    assert "the exports are not current" in said
    assert verdicts(school) == [("songbox.example", "approved", "desk")]


def test_before_any_log_each_page_says_what_will_fill_it(tmp_path):
    school = school_with(tmp_path, [])
    head = Visitor(create_app(lambda: school.config), "head")
    for path, said in {
        "/looks": "No looks",
        "/": "Nothing is urgent",
        "/proposals": "No log has been read yet",
        "/proposals/bulk": "None are waiting",
        "/alerts": "No alerts",
        "/history": "No decisions",
        "/search?q=x": "Nothing matches",
        "/site?name=news.example": "No use is on record",
        "/client?who=asha": "No such user is on record",
    }.items():
        assert said in head.read(path)


def test_what_is_slow_to_find_out_about_a_site_is_found_on_request(desk, monkeypatch):
    assert "None. Why not?" in desk.read("/site?name=news.example")
    assert "No alert: it is on no blocklist" in desk.read("/site?name=news.example&why=1")
    monkeypatch.setattr("proxywatch.review.explain._QUICKLY_SEARCHED", 10)
    page = desk.read("/site?name=c2.example")
    assert "c2.example was on the malware list" in page
    assert "on no list" not in page
    assert "on line 1 of" in desk.read("/site?name=c2.example&why=1")


def test_leads_have_a_queue_of_their_own_that_a_decision_stays_in(school, desk, in_force):
    school.configure(thresholds={"proposal": 1})
    in_force["config"] = school.config
    assert "The queue is empty" in desk.read("/proposals")
    fields = desk.fields("/proposals?leads=1&target=songbox.example")
    assert "Rejected songbox.example. Undo U Leads 1 of" in desk.post("/decide", fields, verdict="reject")


def test_everyone_in_an_outbreak_can_be_listed(school, head):
    school.replay([*(tmg(50_000 + n, "c2.example", f"10.0.1.{n}") for n in range(30)), *later(50_100)])
    for first, second in (("/", "Show 26 more machines"), ("/alerts", "and 28 more")):
        link = re.search(f'href="([^"#]*)[^"]*">{second}', head.get(first).text)[1]
        assert len(set(re.findall(r"10\.0\.1\.\d+", head.read(unescape(link))))) == 30
