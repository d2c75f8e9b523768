import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from proxywatch.review.messages import Message, Part, defang
from proxywatch.review.status import read_status
from proxywatch.service.log import silence_logging
from proxywatch.service.notifier import Notifier
from proxywatch.service.targets import _without_url
from proxywatch.store.lock import sole_server
from tests.support.console import OMAR, PEOPLE, a_bad_day, a_beat, school_with, serving
from tests.support.deployment import eventually, free_port
from tests.support.lines import HEADER, append, later, tmg
from tests.support.receivers import SECRET, Webhook, mail_server
from tests.support.review import HOSTILE

NOON = datetime(2026, 9, 8, 12, tzinfo=ZoneInfo("Europe/London")).timestamp()


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def school(tmp_path, hook):
    silence_logging()
    return school_with(tmp_path, later(0), notify=[{"url": hook.url}], timezone="Europe/London")


class Clocked:
    """A notifier whose clock the test moves."""

    def __init__(self, school, now=NOON):
        self.school, self.now, self.notifier = school, now, Notifier()
        self.run(0)

    def run(self, seconds, step=5):
        config = self.school.config
        for _ in range(seconds // step or 1):
            self.now += step * bool(seconds)
            self.notifier.attend(config, self.now)
            self.notifier.wait(30)


def infect(school, *machines, user=OMAR):
    school.replay([tmg(1000 + machine, "c2.example", f"10.0.0.{machine}", user) for machine in machines])


def titles(hook):
    return [message["title"].removeprefix("proxywatch: ") for message in hook.taken]


def target_status(school):
    with sole_server(school.config.state_dir):
        return json.loads(school.ask("status", "--json"))["notify"][0]


def test_a_burst_is_one_message_that_names_nobody_and_links_nothing(school, hook):
    sending = Clocked(school)
    for machines in ((1, 2, 3), (4,), (5, 6)):
        infect(school, *machines)
        sending.run(3, step=3)
    school.replay([tmg(2000, "mp3fine.example")])
    sending.run(120)
    assert titles(hook) == ["6 urgent alerts"]
    assert "2026-09-08 01:16 BST, 6 clients: c2[.]example is on the malware blocklist" in hook.texts()[0]
    assert not PEOPLE.search(hook.texts()[0])
    assert ".example" not in hook.texts()[0]


def test_a_stream_that_never_pauses_is_sent_within_a_minute_and_at_most_every_45_seconds(school, hook):
    sending, sent_at = Clocked(school), []
    for machine in range(1, 13):
        infect(school, machine)
        sending.run(4, step=4)
    sending.run(4, step=4)
    assert titles(hook) == ["12 urgent alerts"]
    infect(school, 13)
    for _ in range(11):
        sending.run(5)
        sent_at.append(len(hook.taken))
    assert sent_at.index(2) == 8


def test_people_are_named_only_to_a_target_that_says_so_and_stay_text(school, hook):
    with Webhook() as private:
        school.configure(notify=[hook.url, {"url": private.url, "name_people": True}])
        infect(school, 5, user=f"omar http://evil.example <!channel> {HOSTILE}")
        Clocked(school).run(10)
    assert not PEOPLE.search(hook.texts()[0])
    assert "10.0.0.5 (omar http[:]//evil[.]example (!channel) " in private.texts()[0]
    assert not set("<\x1b\u202e") & set(private.texts()[0])


def test_a_refused_edit_is_quoted_only_to_a_target_that_may_be_told_of_people(school, hook):
    with Webhook() as private:
        school.configure(notify=[hook.url, {"url": private.url, "name_people": True}])
        sending, config = Clocked(school), school.config
        with school.running():
            school.configure(ignore_clients=["10.0.0.5, 10.0.0.7"])
            eventually(lambda: read_status(config)["reload_errors"])
            sending.notifier.attend(config, NOON + 86_400)
            sending.notifier.wait(30)
    assert "found '10[.]0[.]0[.]5" in private.texts()[0]
    assert "An edit was refused" in hook.texts()[0]
    assert not PEOPLE.search(hook.texts()[0].replace("[.]", "."))


def test_a_target_that_is_down_loses_nothing_across_a_restart_and_shows_in_status(school, hook):
    sending, hook.status = Clocked(school), 503
    infect(school, 1)
    sending.run(300)
    assert 5 < hook.attempts < 20
    infect(school, 2)
    status = target_status(school)
    assert (status["waiting"], "503" in status["error"]) == (2, True)

    hook.status = 200
    Clocked(school, sending.now).run(60)
    Clocked(school, sending.now + 60).run(60)
    assert titles(hook) == ["2 urgent alerts"]
    assert (target_status(school)["waiting"], target_status(school)["error"]) == (0, None)
    assert "`proxywatch serve` is not running" in school.ask("status")


def test_a_target_that_hangs_delays_no_other(school, hook):
    with Webhook() as other:
        school.configure(notify=[hook.url, other.url])
        infect(school, 1)
        sending = Clocked(school)
        hook.answering.clear()
        sending.notifier.attend(school.config, NOON + 10)
        eventually(lambda: other.taken and hook.attempts, seconds=3)
        assert hook.taken == []
    hook.answering.set()
    sending.notifier.wait(30)


def test_a_mended_url_is_sent_what_the_broken_one_missed_but_a_new_target_only_the_last_day(school, hook):
    school.configure(notify=[f"json://127.0.0.1:{free_port()}"])
    sending = Clocked(school)
    infect(school, 1)
    school.replay([tmg(200_000, "c2.example", "10.0.0.2"), *later(200_100)])
    sending.run(20)
    school.configure(notify=[hook.url])
    sending.run(20)
    school.configure(notify=[hook.url, f"{hook.url}/second"])
    sending.run(20)
    assert titles(hook) == ["2 urgent alerts", "1 urgent alert"]


def test_a_state_that_is_begun_afresh_does_not_silence_a_target(school, hook):
    infect(school, 1, 2, 3)
    sending = Clocked(school)
    sending.run(10)
    for path in school.config.state_dir.glob("state.db*"):
        path.unlink()
    infect(school, 4)
    sending.run(60)
    assert titles(hook) == ["3 urgent alerts", "1 urgent alert"]


def test_the_digest_is_mailed_once_a_day_at_its_local_time_and_makes_up_for_missed_days(tmp_path):
    with mail_server() as mailbox:
        target = {"url": mailbox.url, "send": "digest", "digest_at": "7:30"}
        web = {"url": "https://watch.school.example"}
        school = school_with(tmp_path, a_bad_day(), notify=[target], timezone="Europe/London", web=web)
        sending = Clocked(school)
        sending.run(19 * 3600, step=3600)
        assert mailbox.mails == []
        sending.run(1800, step=1800)
        assert len(mailbox.mails) == 1
        sending.run(23 * 3600, step=3600)
        Clocked(school, sending.now + 2 * 86_400 + 3600).run(600, step=300)
    first, late = (mail.get_body(["plain"]).get_content() for mail in mailbox.mails)
    assert mailbox.mails[0]["Subject"].startswith("proxywatch digest: 1 urgent, 1 machine to check, ")
    assert first.startswith("2026-09-07 14:36 to 2026-09-08 14:36 BST")
    assert late.startswith("2026-09-05 14:36 to")
    assert "songbox[.]example" in first
    assert "Next: https://watch.school.example/" in first
    assert not PEOPLE.search(first)


def test_one_command_tries_every_target(school, hook):
    with mail_server() as mailbox:
        school.configure(notify=[hook.url, {"url": mailbox.url, "name": "helpdesk"}])
        assert school.ask("notify", "test") == "json-1: sent\nhelpdesk: sent\n"
        hook.status = 401
        result = school.invoke("notify", "test")
    assert [mail["Subject"] for mail in mailbox.mails] == ["proxywatch: a test"] * 2
    assert result.stdout.startswith("json-1: failed: ")
    assert "1 target did not take" in str(result.exception)


@pytest.mark.parametrize(
    "notify",
    [SECRET, [{"url": SECRET}], [f"nothing://{SECRET}"], [{"link": f"json://{SECRET}"}], [f"x1://{SECRET}"] * 2],
)
def test_an_error_about_a_target_never_quotes_its_url(tmp_path, notify):
    said = school_with(tmp_path, [], notify=notify).refusal("notify", "test")
    assert "notify" in said
    assert SECRET not in said


def test_what_a_service_says_of_a_failure_loses_every_word_of_the_url(tmp_path):
    (target,) = school_with(tmp_path, [], notify="json://me:p%40ss@hooks.example/T0k-en?to=x").config.notify
    assert _without_url("Failed to post p@ss to /T0k-en: 404", target) == "Failed to post *@* to /*-*: 404"


def test_defanging_leaves_numbers_alone():
    assert defang("0.97, 3.5 MB to 203.0.113.9 or a.example.") == "0.97, 3.5 MB to 203[.]0[.]113[.]9 or a[.]example."


def test_a_message_is_cut_at_a_line_to_what_its_service_takes():
    body = Message("", [Part("Urgent", ["x" * 40] * 20)]).body(200)
    assert len(body) <= 200
    assert body.splitlines()[-2:] == [
        "- " + "x" * 40,
        "The rest does not fit here. See the console, or `proxywatch digest`.",
    ]


def test_serve_without_the_console_sends_what_the_daemon_reads(tmp_path, hook):
    down = f"json://bot:{SECRET}@127.0.0.1:{free_port()}/{SECRET}"
    school = school_with(tmp_path, [], notify=[down], web={"listen": "off"})
    log = school.logs / "web.w3c"
    log.write_text(HEADER)
    with serving(school) as serve, school.running() as daemon:
        school.configure(notify=[down, hook.url])
        append(log, tmg(60, "c2.example"))
        eventually(lambda: hook.taken and "did not take" in (tmp_path / "serve.log").read_text())
        eventually(
            lambda: daemon.metric('notify_success{target="json-1"}') == 0 and daemon.metric("notify_waiting") == 1
        )
        assert daemon.metric('notify_success{target="json-2"}') == 1
        serve.terminate()
        assert serve.wait(30) == 0
        assert daemon.metric("notify_success") == 0
        told = daemon.log() + daemon.get("/metrics") + (tmp_path / "serve.log").read_text() + school.ask("status")
    assert SECRET not in told
    assert SECRET.encode() not in (tmp_path / "state/notify.db").read_bytes()


def test_an_infected_machine_is_told_of_without_its_name_and_with_its_destination_defanged(school, hook):
    school.replay(a_beat("10.0.0.5", OMAR))
    Clocked(school).run(10)
    assert "1 client: has called 203[.]0[.]113[.]77 every 40 s" in hook.texts()[0]
    assert not PEOPLE.search(hook.texts()[0])
