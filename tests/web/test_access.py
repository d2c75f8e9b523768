"""Who gets in, and who is shown people."""

import json
import re
import sqlite3
from contextlib import closing
from html import unescape

import pytest

from proxywatch.store.accounts import read_accounts
from proxywatch.store.decisions import decision_history
from proxywatch.store.looks import read_looks
from proxywatch.web.app import create_app
from proxywatch.web.login import Logins
from tests.support.console import ASHA, OMAR, PASSWORD, PEOPLE, Visitor, a_bad_day, a_beat, school_with, text_of
from tests.support.deployment import Deployment


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    return school_with(tmp_path_factory.mktemp("school"), [*a_bad_day(), *a_beat("10.0.0.5", OMAR)])


@pytest.fixture(scope="module")
def app(school):
    config = school.config
    return create_app(lambda: config)


def crawl(visitor, *paths):
    """Follows every link, but for those to other periods."""
    pages, queue = {}, list(paths)
    while queue:
        if (path := queue.pop()) not in pages:
            pages[path] = visitor.get(path, follow_redirects=True)
            links = map(unescape, re.findall(r'<a [^>]*href="([^"#]+)', pages[path].text))
            queue += [link for link in links if "since=" not in link]
    return pages


def test_every_route_but_three_needs_a_login(app):
    stranger, open_to_all = Visitor(app), set()
    fields = stranger.fields("/login")
    for rule in app.url_map.iter_rules():
        path = rule.rule.replace("<path:filename>", "console.css")
        response = stranger.get(path) if "GET" in rule.methods else stranger.client.post(path, data=fields)
        if not (response.status_code == 302 and response.location.startswith("/login")):
            open_to_all.add(rule.endpoint)
        response.close()
    assert open_to_all == {"login", "static", "health"}


def test_with_no_accounts_nobody_gets_in_and_the_page_says_how_to_add_one(tmp_path):
    config = Deployment(tmp_path).config
    stranger = Visitor(create_app(lambda: config))
    assert "proxywatch users add" in stranger.read("/")
    assert stranger.log_in("admin", "admin").status_code == 401


def test_a_reviewer_is_shown_nobody_on_any_page(app, school):
    before = read_looks(school.config.state_dir)
    pages = crawl(Visitor(app, "desk"), "/", "/alerts?refused=1", "/search?q=example", "/search?q=as", "/search?q=10.")
    assert {"/site?name=c2.example", "/site?name=songbox.example", "/proposals/bulk"} <= set(pages)
    assert "called 203.0.113.77 every 40 s" in pages["/site?name=203.0.113.77"].text
    assert {path: page.status_code for path, page in pages.items() if page.status_code != 200} == {}
    assert [path for path, page in pages.items() if PEOPLE.search(page.text)] == []
    assert read_looks(school.config.state_dir) == before


@pytest.mark.parametrize("path", ["/client?who=asha", "/alerts?who=asha", "/alerts?who=10.0.0.0/24", "/looks"])
def test_a_reviewer_cannot_ask_after_a_person(app, path):
    assert Visitor(app, "desk").get(path).status_code == 403


@pytest.mark.parametrize(
    ("path", "page", "shown"),
    [
        ("/", "Today", ("10.0.0.5", OMAR)),
        ("/alerts?who=asha", "Alerts", ("10.0.0.7", ASHA)),
        ("/site?name=songbox.example", "Site songbox.example", ("10.0.0.7", ASHA)),
        ("/client?who=10.0.0.5", "Client", ("10.0.0.5", OMAR)),
        ("/client?who=nobody", "Client", ("", "nobody")),
        ("/search?q=OMA", "Search", ("10.0.0.5", OMAR)),
    ],
)
def test_an_admin_is_shown_people_and_the_look_is_recorded(app, school, path, page, shown):
    text = Visitor(app, "head").read(path)
    look = read_looks(school.config.state_dir)[0]
    assert (look.account, look.page) == ("head", page)
    assert shown in look.people
    assert shown[1] in text
    assert set(re.findall(r"10\.0\.0\.\d+", text)) <= {address for address, _ in look.people}
    assert json.loads(school.ask("users", "looks", "--json"))[-1]["page"] == page


def test_the_queue_names_nobody_even_to_an_admin(app):
    assert not PEOPLE.search(Visitor(app, "head").read("/proposals?target=songbox.example"))


def test_a_page_is_withheld_if_its_look_cannot_be_recorded(tmp_path):
    school = school_with(tmp_path, a_bad_day())
    (tmp_path / "state/looks.db").write_text("not a database")
    response = Visitor(create_app(lambda: school.config), "head").get("/")
    assert response.status_code == 503
    assert "looks.db is damaged" in response.text
    assert not PEOPLE.search(response.text)


def test_a_form_without_its_token_changes_nothing(app, school):
    response = Visitor(app, "desk").client.post("/decide", data={"target": "songbox.example", "verdict": "approve"})
    assert (response.status_code, decision_history(school.config.state_dir)) == (400, [])


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9", 200), ("[::1]:9", 200), ("other.example", 400), ("localhost.example", 400)]
)
def test_only_its_own_names_are_answered(app, host, status):
    assert Visitor(app).get("/login", headers={"Host": host}).status_code == status


def test_behind_tls_its_public_name_is_answered_and_the_cookie_is_secure(tmp_path):
    config = Deployment(tmp_path, web={"url": "https://Watch.School.example/"}).config
    response = Visitor(create_app(lambda: config)).get("/login", headers={"Host": "watch.school.example"})
    assert response.status_code == 200
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(response.headers["Set-Cookie"].split("; "))


@pytest.mark.parametrize("path", ["/", "/nowhere", "/site?name=%20", "/alerts?since=ever", "/client"])
def test_pages_and_errors_alike_have_the_policy_and_are_not_cached(app, path):
    response = Visitor(app, "head").get(path)
    assert response.status_code in ((200,) if path == "/" else (400, 404))
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"


def test_failed_logins_are_limited_by_name_and_by_address(school):
    config = school.config
    guesser = Visitor(create_app(lambda: config))
    assert [guesser.log_in("Head", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert "Too many" in text_of(guesser.log_in("head"))
    for _ in range(4):  # a right password resets the name's count, and not the address's
        assert guesser.log_in("desk").status_code == 303
        codes = [guesser.log_in("desk", "wrong").status_code for _ in range(4)]
    assert codes == [401, 401, 401, 429]


@pytest.mark.parametrize(
    ("back", "goes_to"), [("/alerts?urgent=1", "/alerts?urgent=1"), ("//other.example", "/"), ("/\\other.example", "/")]
)
def test_a_login_leads_only_to_the_consoles_own_pages(app, back, goes_to):
    visitor = Visitor(app)
    fields = visitor.fields("/login") | {"name": "desk", "password": PASSWORD, "back": back}
    assert visitor.client.post("/login", data=fields).location == goes_to


def test_a_copy_of_the_cookie_is_worthless_after_logging_out(app):
    visitor, copier = Visitor(app, "desk"), Visitor(app)
    copier.client.set_cookie("proxywatch", visitor.client.get_cookie("proxywatch").value)
    assert copier.get("/history").status_code == 200
    visitor.post("/logout", visitor.fields("/history"))
    assert copier.get("/history").status_code == 302


def test_accounts_are_managed_from_the_command_line_and_changes_log_out(app, school):
    school.ask("users", "add", "Imani", keys=f"{PASSWORD}\n")
    assert {"name": "imani", "role": "reviewer"}.items() <= json.loads(school.ask("users", "list", "--json"))[
        -1
    ].items()
    with closing(sqlite3.connect(school.folder / "state/accounts.db")) as sql:
        assert sql.execute("SELECT password_hash FROM accounts WHERE name = 'imani'").fetchone()[0][:9] == "$argon2id"
    assert "already" in school.refusal("users", "add", "IMANI")
    assert "at least 10" in school.refusal("users", "add", "short")
    assert "letters" in school.refusal("users", "add", "a b")

    visitor = Visitor(app, "imani")
    school.ask("users", "password", "imani", keys="another long password\n")
    assert visitor.get("/history").status_code == 302
    assert visitor.log_in("imani", "another long password").status_code == 303
    school.ask("users", "remove", "imani")
    assert visitor.get("/history").status_code == 302
    assert "no account" in school.refusal("users", "remove", "imani")


@pytest.mark.parametrize(("pause", "visits"), [(3601, 0), (3000, 14)])
def test_a_login_ends_after_an_idle_hour_or_twelve_in_all(school, pause, visits):
    now, state_dir, made = 0, school.config.state_dir, 0
    logins = Logins(lambda: now)
    token = logins.begin(read_accounts(state_dir)["desk"])
    for step in range(1, 20):
        now = step * pause
        made += bool(logins.account_of(token, state_dir))
    assert made == visits
