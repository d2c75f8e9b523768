import polars as pl
import pytest

from proxywatch.base.times import MINUTE
from proxywatch.visits.pages import PAGE, UNKNOWN, WITHIN, retries
from tests.support.lines import later, tmg

LISTED = "www.mp3fine.example"
PUPIL = "10.0.0.7"
DAY = 86_400


def parts(at, count, client=PUPIL):
    return [tmg(at, f"cdn{number}.example", client, tunnel=True) for number in range(count)]


def embedded_in_pages():
    """Four clients' pages carry the listed site, which raises its daily alert."""
    return [
        tmg(number * 60 + delay, host, f"10.0.1.{number}", path=path, referer="news.example")
        for number in range(4)
        for delay, host, path in ((0, "news.example", "/"), (1, LISTED, "/a.gif"))
    ]


def tunnel(at, host=LISTED, **how):
    return tmg(at, host, tunnel=True, **how)


@pytest.mark.parametrize(
    ("lines", "is_named"),
    [
        pytest.param([tunnel(1000)], True, id="nothing else is loading"),
        pytest.param([tunnel(1000, size=5000)], False, id="but it carried next to nothing"),
        pytest.param([tunnel(1000, size=5000), *parts(1001, 2)], True, id="unless its own parts follow"),
        pytest.param([tunnel(1000, denied=True, size=500)], True, id="or it was refused"),
        pytest.param([tunnel(993, "news.example"), tunnel(1000)], False, id="another page is loading"),
        pytest.param([tunnel(1000), tunnel(993, "news.example", seconds=200)], False, id="which is logged later"),
        pytest.param([tunnel(989, "news.example"), tunnel(1000)], True, id="another page has loaded"),
        pytest.param([tunnel(993, "news.example"), tunnel(1000), *parts(1002, 6)], True, id="it brings a page's parts"),
        pytest.param([*parts(993, 2), tunnel(1000), *parts(1002, 6)], False, id="but few for those before it"),
        pytest.param([tunnel(998, "news.example"), tunnel(1000), *parts(1002, 9)], False, id="no pause before it"),
        pytest.param([*parts(993, 1), *parts(1000, 1), tunnel(1000), *parts(1002, 9)], False, id="amid other parts"),
        pytest.param([tunnel(1000, "short.example"), tunnel(1000), *parts(1002, 2)], True, id="a redirect led to it"),
        pytest.param(
            [tunnel(993, "news.example"), tunnel(1000, "api.mp3fine.example"), *parts(1002, 9)],
            False,
            id="no front door",
        ),
        pytest.param([tunnel(999, "t.co"), tunnel(1000)], True, id="after a known redirector"),
        pytest.param([tunnel(998, "www.google.co.uk"), tunnel(1000)], True, id="after a search"),
        pytest.param(
            [tunnel(997, "www.google.com"), tunnel(998, "bing.com"), tunnel(1000)], False, id="search engines as parts"
        ),
        pytest.param([tunnel(999, "news.example"), tunnel(1000, size=9_000_000)], True, id="a large download"),
        pytest.param([tunnel(998, "news.example"), tmg(1000, LISTED)], True, id="HTML with no referer"),
        pytest.param([tunnel(999, "news.example"), tmg(1000, LISTED)], False, id="which may be a frame"),
        pytest.param([tmg(1000, LISTED, path="/a.gif", referer=LISTED)], True, id="from a page of its own"),
        pytest.param(
            [*parts(995, 1), tmg(1000, LISTED, path="/a.gif", referer=LISTED)], False, id="which may be framed"
        ),
        pytest.param([*parts(999, 1), tmg(1000, "198.51.100.4", referer=LISTED)], True, id="seen as a referer"),
    ],
)
def test_each_visit_to_a_site_that_pages_embed_is_judged_by_itself(school, lines, is_named):
    school.replay([*embedded_in_pages(), *lines, *later(2000)])
    assert (PUPIL in school.told("client")) == is_named


def test_visit_that_takes_hindsight_alerts_late_with_its_own_time_even_after_a_restart(school):
    waiting = school.replay([*embedded_in_pages(), tunnel(1000), *later(1280)]).waiting
    assert (waiting, school.told("client")) == (1, ["10.0.1.0"])
    assert "Waiting 1 request" in " ".join(school.command("explain", LISTED).stdout.split())
    assert school.replay(later(1300)).waiting == 0
    assert school.told("client", "time")[1:] == [(PUPIL, "2026-09-08T00:16:40Z")]


def test_misdated_lines_do_not_end_the_wait(school):
    school.replay(
        [*embedded_in_pages(), tunnel(1000), *later(9000 * DAY, 4), tunnel(995, "news.example"), *later(2000)]
    )
    assert PUPIL not in school.told("client")


@pytest.mark.parametrize(("pause", "after", "seems"), [(3, 0, "opened"), (2, 0, "part"), (2, 6, "opened")])
def test_site_that_no_page_embeds_needs_only_a_pause_or_its_own_parts(school, pause, after, seems):
    school.replay([tunnel(0, "news.example"), tunnel(pause), *parts(4, after), *later(1000)])
    assert ["part" if "only part" in reason else "opened" for reason in school.told("reason")] == [seems]


def test_people_who_come_by_a_short_link_are_named_and_so_are_those_who_download_next_day(school):
    by_link = [
        tunnel(60 * n + delay, host, client=f"10.0.1.{n}")
        for n in range(10)
        for delay, host in enumerate(("t.co", LISTED))
    ]
    direct = [tunnel(DAY + 60 * n, client=f"10.0.2.{n}", size=700_000_000) for n in range(10)]
    school.replay([*by_link, *(line for day in (0.3, 0.6) for line in later(day * DAY, 7000)), *direct])
    assert len(set(school.told("client"))) == 20


@pytest.mark.parametrize(
    ("minutes", "how", "retried_from"),
    [
        (range(9), {}, 5),
        (range(0, 54, 6), {}, 5),
        (range(0, 63, 7), {}, 9),
        (range(9), {"allowed": True, "downloaded": 900}, 5),
        (range(9), {"allowed": True, "downloaded": 20_000}, 9),
        (range(9), {"allowed": True}, 9),
        (range(9), {"page_hint": WITHIN}, 9),
        (range(20), {"page_hint": PAGE}, 15),
    ],
)
def test_retry_is_asking_minute_after_minute_and_getting_nothing(minutes, how, retried_from):
    usual = {"client": 1, "site": 1, "page_hint": UNKNOWN, "allowed": False, "downloaded": 0}
    visits = pl.DataFrame([usual | how | {"start": minute * MINUTE} for minute in minutes])
    assert retries(visits, whole_streaks=False).tolist() == [place >= retried_from for place in range(len(minutes))]
    assert set(retries(visits, whole_streaks=True)) == {retried_from < len(minutes)}


@pytest.mark.parametrize(
    "advert",
    [
        {"path": "/a.js", "mime": "text/javascript", "referer": "news.example"},
        {"tunnel": True},
        {"referer": "x.example"},
    ],
)
def test_listed_part_of_other_pages_alerts_once_a_day_and_opens_no_window(school, advert):
    lines = []
    for visit in range(60):
        at, client = visit * 3000, f"10.0.1.{visit}"
        lines += [tmg(at, "news.example", client), tmg(at + 1, LISTED, client, **advert)]
        lines += [tmg(at + 40, f"mp3fine{visit}.example", client)]
    school.replay(lines)
    assert len(school.alerts()) == 3
    assert all("once a day" in reason for reason in school.told("reason"))
    assert school.proposals() == {}


def test_advert_logged_before_its_page_stops_alerting_once_a_few_clients_show_the_pattern(school):
    lines = []
    for visit in range(30):
        at, client = visit * 60, f"10.0.1.{visit}"
        lines += [tmg(at + 1, LISTED, client, tunnel=True), tmg(at, "news.example", client, tunnel=True, seconds=20)]
    school.replay(lines)
    assert len(school.alerts()) == 4


@pytest.mark.parametrize(
    "retry", [{"tunnel": True, "denied": True}, {"tunnel": True, "size": 900}, {"agent": "Updater", "mime": "text/xml"}]
)
def test_program_that_retries_a_listed_site_alerts_once_a_day(school, retry):
    school.replay(tmg(minute * 60, LISTED, **retry) for minute in range(0, 600, 2))
    assert len(school.alerts()) == 1


@pytest.mark.parametrize("frame", [{}, {"denied": True}])
def test_listed_frame_in_a_log_without_referers_goes_quiet_and_accuses_nobody(school, frame):
    pages = (
        tmg(at * 60, host, f"10.0.1.{at}", **how)
        for at in range(40)
        for host, how in [("news.example", {}), (LISTED, frame)]
    )
    school.replay(pages)
    assert (len(school.alerts()), school.proposals()) == (4, {})


@pytest.mark.parametrize("visit", [{}, {"tunnel": True, "size": 9_000_000}])
def test_page_or_large_download_soon_after_another_page_still_alerts_for_each_client(school, visit):
    lines = []
    for number in range(20):
        client = f"10.0.1.{number}"
        lines += [tmg(number * 60, "news.example", client), tmg(number * 60 + 2, LISTED, client, **visit)]
    school.replay(lines)
    assert len(school.alerts()) == 20


def test_one_page_full_of_a_listed_sites_images_does_not_silence_it(school):
    gallery = [tmg(1, LISTED, path=f"/{number}.gif", referer="news.example") for number in range(25)]
    others = [tmg(10 + at, "news.example", "10.0.0.8") for at in range(13_000)]
    school.replay(
        [
            tmg(0, "news.example"),
            *gallery,
            *others,
            *(tmg(14_000, LISTED, f"10.0.1.{n}", tunnel=True) for n in range(10)),
        ]
    )
    assert len(school.alerts()) == 11
