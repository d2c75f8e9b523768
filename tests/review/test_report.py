import os
import re
import subprocess
from html import unescape

from tests.support.lines import SHARED, needs_real_logs, tmg
from tests.support.programs import needs
from tests.support.review import HOSTILE, Office, a_morning

CHROMIUM = [
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *["--no-sandbox"] * (os.geteuid() == 0),
]


def report(office, *options):
    office.ask("report", "--out", office.folder / "report.html", *options)
    return (office.folder / "report.html").read_text()


def section(page, name):
    markup = re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def infected(client, times, user="anonymous"):
    return [tmg(47_000 + 60 * minute, "c2.example", client, user, denied=True) for minute in range(times)]


def office_with_malware_list(folder):
    office = Office(folder, blocklists=["piracy.txt", "malware.txt"])
    (folder / "malware.txt").write_text("c2.example\n")
    return office


def test_a_report_before_any_log_says_so(tmp_path):
    page = Office(tmp_path).ask("report", "--out", "-")
    assert "No requests have been read yet" in page
    assert "no file matches" in section(page, "sources")


def test_the_page_has_the_story_and_is_for_owner_and_group(office):
    page = report(office)
    assert "0:00 mp3fine.example on a blocklist +0:10 www.bing.com" in section(page, "proposals")
    assert "4 info" in section(page, "alerts")
    assert page.count('<rect class="info"') == 4
    assert section(page, "sources").endswith("1 0 B 0.0% good")
    assert not (office.folder / "report.html").stat().st_mode & 0o007


def test_bandwidth_counts_each_byte_that_got_through_once(office):
    office.approve("songbox.example")
    office.replay([tmg(50_000, "songbox.example", size=6_000_000), tmg(50_100, "mp3fine.example", size=3_000_000)])
    bandwidth = section(report(office), "bandwidth")
    assert "songbox.example piracy approved 20 MB" in bandwidth
    assert "mp3fine2.example piracy proposed 9.0 MB" in bandwidth
    assert "mp3fine.example piracy listed 3.0 MB" in bandwidth


def test_since_leaves_out_what_is_older_by_the_logs_clock(office):
    page = report(office, "--since", "1h")
    assert "1 info" in section(page, "alerts")
    assert "songbox" not in section(page, "bandwidth")


def test_only_a_client_that_keeps_being_refused_malicious_sites_is_named(tmp_path):
    office = office_with_malware_list(tmp_path)
    pirate = [tmg(40_000 + minute * 60, "mp3fine.example", "10.0.0.3", denied=True) for minute in range(9)]
    office.replay([*pirate, *infected("10.0.0.1", 7), *infected("10.0.0.2", 2)])
    assert re.findall(r"10\.0\.0\.\d .*? c2.example", section(report(office), "malicious")) == [
        "10.0.0.1 keeps being refused what is known as malware 7 0 c2.example"
    ]


def test_machines_that_get_through_to_a_threat_are_among_the_clients_to_check(tmp_path):
    office = office_with_malware_list(tmp_path)
    office.replay(tmg(60 * minute, "c2.example", f"10.0.1.{n}") for minute in range(3) for n in range(5))
    assert section(report(office), "malicious").count("reached what is known as malware 3 3 c2.example") == 5


def test_machine_with_a_finding_is_among_them_with_a_plot_of_all_its_calls(tmp_path):
    office = Office(tmp_path)
    office.replay(tmg(60 * minute, "quiet-relay.example", size=500) for minute in range(320))
    page = report(office)
    assert "10.0.0.7 has called quiet-relay.example every 60 s for 62 min; no other machine uses it 319 319" in section(
        page, "malicious"
    )
    assert re.search(r'<svg class="calls".*?</svg>', page, re.DOTALL)[0].count("<rect") == 6


@needs_real_logs
def test_tmgs_own_category_counts_as_malicious(tmp_path):
    office = Office(tmp_path)
    office.ask("replay", *(SHARED / "logs/tmg2010").iterdir())
    assert "known as Malicious 95 0 206.41.9.125" in section(report(office), "malicious")


def test_anonymous_leaves_out_every_address_and_user(tmp_path):
    office = office_with_malware_list(tmp_path)
    office.replay([*a_morning("asha"), *infected("10.0.0.1", 7, "omar")])
    assert all(who in report(office) for who in ("10.0.0.", "asha", "omar"))
    page = report(office, "--anonymous")
    assert not re.search(r"10\.0\.0\.|asha|omar", page)
    assert re.search(r"client \d keeps being refused", section(page, "malicious"))


@needs("chromium")
def test_in_a_browser_nothing_from_a_log_runs_links_or_loads(tmp_path):
    office = office_with_malware_list(tmp_path)
    office.replay([*a_morning(HOSTILE), *infected("10.0.0.1", 7, HOSTILE)])
    report(office)
    line = [*CHROMIUM, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "report.html").as_uri()]
    page = subprocess.run(line, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>proxywatch report, 2026-09-08</title>" in page
    assert "<script>document.title='ran'</script>" in section(page, "malicious")
    assert not re.search(r"<(script|img|a|link|iframe)\b|<[^>]*\b(href|src)=|url\(|[\x1b\u202e]", page)


def test_listed_host_of_a_platform_is_not_blamed_on_the_platform(tmp_path):
    office = Office(tmp_path)
    office.blocklist("malware", "evil.platform.example")
    office.replay([tmg(0, "evil.platform.example")])
    assert "1 1 evil.platform.example" in section(report(office), "malicious")
