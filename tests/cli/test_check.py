import os

import pytest
from typer.testing import CliRunner

from proxywatch.base.errors import InputError
from proxywatch.cli.app import app_for
from proxywatch.review import survey
from tests.logs.samples import Visit, header, isa_native, squid, w3c
from tests.support.lines import HEADER, tmg

FIREWALL = "#Fields: date\ttime\tsource-ip\n2026-09-08\t07:01:41\t10.0.0.1\n"


@pytest.fixture
def check(tmp_path):
    def check(files, config="", source="logs/*"):
        (tmp_path / "logs").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        (tmp_path / "c.yaml").write_text(f"sources:\n- path: {source}\n{config}")
        return CliRunner().invoke(app_for(), ["check", "--config", str(tmp_path / "c.yaml")])

    return check


def test_report_tells_format_share_and_reasons(check):
    log = header() + w3c() * 2 + w3c(Visit(client="10.9.0.1", denied=True)) + "half a line\n"
    files = {"logs/web.w3c": log, "logs/fws.w3c": FIREWALL, "games.txt": "a.example\nb.example/page\n"}
    result = check(files, "blocklists: [games.txt]\nignore_clients: [10.9.0.0/16]")
    assert result.exit_code == 0
    for expected in (
        "matches 2 files",
        "web.w3c: W3C, 3 of 4 lines parse (75%)",
        "1 rejected, first at line 5: more or fewer",
        "fws.w3c: left alone: a firewall log",
        "3 requests, 2 allowed, 1 denied",
        "ignore_clients leaves out 1 of the 3",
        "games.txt: 1 entry, 0 unusable, category games",
        "1 skipped, first at games.txt, line 2: a URL with a path",
        "starter model",
    ):
        assert expected in result.stdout
    assert "note:" not in result.stdout


@pytest.mark.parametrize(
    ("log", "note"),
    [
        (squid(), "no upload sizes"),
        (squid(), "no referers"),
        (squid(), "`denied_results`"),
        (isa_native(), "set `timezone`"),
        (header() + "".join(w3c(Visit(host=f"{name}.example", denied=True)) for name in "abcde"), "`proxy_addresses`"),
        (squid() + "junk\n" * 2, "most lines are rejected"),
        ("", "no lines yet"),
    ],
    ids=lambda value: value[:16],
)
def test_weak_logging_is_noted_but_passes(check, log, note):
    result = check({"logs/a\x1b[2J.log": log})
    assert (result.exit_code, note in result.stdout, "\x1b" in result.stdout) == (0, True, False)


def test_folder_with_no_log_yet_is_a_warning(check):
    result = check({})
    assert (result.exit_code, "warning: no file matches" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({}, {"config": "windw: {}"}, "unknown key windw"),
        ({}, {"source": "gone/*"}, "gone does not exist"),
        ({}, {"config": "allowlists: [gone.txt]"}, "gone.txt: No such file"),
        ({}, {"config": "ignore_clients: [10.0.0.300]"}, "10.0.0.300"),
        ({"broken.npz": "junk"}, {"config": "model: broken.npz"}, "broken.npz"),
        ({"games.txt": '["a.example"]'}, {"config": "blocklists: [games.txt]"}, "it seems to be JSON"),
        ({"logs/a": w3c()}, {}, "state `fields`"),
        ({"logs/a": FIREWALL}, {}, "only firewall logs"),
    ],
)
def test_what_would_stop_the_daemon_seeing_is_bad_input(check, files, settings, cause):
    error = check(files, **settings).exception
    assert isinstance(error, InputError)
    assert cause in str(error)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_unreadable_log_is_bad_input(check, tmp_path):
    check({"logs/a.log": squid()})
    (tmp_path / "logs/a.log").chmod(0)
    assert "a.log: Permission denied" in str(check({}).exception)


def test_many_and_large_files_are_sampled(check, monkeypatch):
    monkeypatch.setattr(survey, "MAX_FILES", 2)
    monkeypatch.setattr(survey, "SAMPLE_BYTES", 1000)
    monkeypatch.setattr(survey, "CHUNK_BYTES", 1000)
    report = check({f"logs/{name}.log": squid() * 100 for name in "abc"}).stdout
    assert "sampling the newest 2" in report
    assert report.count("in a sample of the first") == 2
    assert "a.log" not in report


@pytest.mark.parametrize(("user", "is_shared"), [("anonymous", True), ("asha", False)])
def test_log_that_looks_like_many_people_behind_one_address_is_pointed_out(check, user, is_shared):
    log = HEADER + "".join(tmg(number * 5, f"shop{number}.example", user=user) for number in range(500))
    assert ("many people seem to share 10.0.0.7" in check({"logs/a.w3c": log}).stdout) == is_shared
