"""The main jobs, in Chromium, against `proxywatch serve`."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from proxywatch.store.decisions import decision_history
from tests.support.console import PASSWORD, a_bad_day, exported, school_with, serving
from tests.support.programs import needs
from tests.support.review import HOSTILE, PROPOSED

pytestmark = needs("chromium")

FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"}
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
MIRRORS = {"mp3fine2.example", "mp3-fine.test"}


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    school = school_with(tmp_path_factory.mktemp("school"), a_bad_day(omar=HOSTILE))
    with serving(school):
        yield school


@pytest.fixture(scope="module")
def visit(school):
    """Each visit fails if the browser complains of anything, or asks for anything from elsewhere."""
    base = f"http://127.0.0.1:{school.config.web.listen.port}"

    @contextmanager
    def visit(**device):
        with browser.new_context(base_url=base, **device) as context:
            page, asked, complaints = context.new_page(), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", complaints.append)
            page.goto("/")
            yield page
            assert complaints == []
            assert [url for url in asked if not url.startswith(f"{base}/")] == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield visit
        browser.close()


def log_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("h1")).to_have_text("Today")


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_the_queue_is_worked_by_keyboard_and_in_bulk_by_mouse(school, visit):
    with visit(**DESKTOP) as page:
        log_in(page, "desk")
        page.goto("/proposals?target=mp3fine2.example")
        expect(page.locator(".mirrors input:checked")).to_have_count(2)
        page.keyboard.press("c")
        page.keyboard.type("warez\n")  # neither its letters nor Enter decide anything
        assert decision_history(school.config.state_dir) == []
        press(page, "a")
        assert exported(school) == MIRRORS
        assert {(one.who, one.category) for one in decision_history(school.config.state_dir)} == {("desk", "warez")}

        press(page, "u")
        assert exported(school) == set()
        assert page.locator("#proposal h2").inner_text() in MIRRORS
        press(page, "s")
        expect(page.locator("#proposal h2")).to_have_text("songbox.example")
        press(page, "r")
        expect(page.get_by_role("status")).to_contain_text("Rejected songbox.example")
        press(page, "u")

        page.get_by_role("link", name="Approve in bulk").click()
        page.get_by_label("Least confidence").fill("0")
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("mp3-fine.test").uncheck()
        assert exported(school) == set()
        page.get_by_role("button", name="Approve those ticked").click()
        expect(page.locator("#proposal h2")).to_have_text("mp3-fine.test")
        assert exported(school) == PROPOSED - {"mp3-fine.test"}

        page.get_by_role("link", name="History").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("status")).to_contain_text("No longer approved")
        assert exported(school) == set()


def test_a_hostile_name_stays_text_from_the_search_box_to_its_page(visit):
    with visit(**DESKTOP) as page:
        log_in(page, "head")
        page.keyboard.press("/")
        page.keyboard.type("<script>")
        press(page, "Enter")
        page.get_by_role("link", name="document.title").click()
        expect(page.locator("h1")).to_contain_text("<script>document.title='ran'</script><img src=x>")
        expect(page.locator("main")).to_contain_text("c2.example is on the malware blocklist")
        assert page.title() == "Client · proxywatch"
        expect(page.locator("main script, main img")).to_have_count(0)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["light desktop", "dark phone"])
def test_each_page_passes_axe_fits_the_screen_and_links_no_destination(visit, device):
    def faults():
        page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        found = [one["id"] for one in axe.run(page).response["violations"]]
        too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
        return found + ["too wide"] * too_wide + page.locator("a", has_text=".example").all_inner_texts()

    axe = Axe()
    paths = "/", "/proposals", "/proposals/bulk?confidence=0", "/alerts", "/site?name=songbox.example"
    with visit(**device) as page:
        assert faults() == []
        log_in(page, "head")
        for path in (*paths, "/client?who=asha", "/search?q=am", "/history", "/looks"):
            page.goto(path)
            assert faults() == [], path
