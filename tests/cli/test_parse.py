import gzip
import json

import pytest
from typer.testing import CliRunner

from proxywatch.base.errors import InputError
from proxywatch.cli.app import app_for
from tests.logs.samples import TMG, Visit, header, isa_native, squid, w3c


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PROXYWATCH_CONFIG", raising=False)
    monkeypatch.setattr("proxywatch.config.load.SYSTEM_CONFIG", tmp_path / "absent.yaml")

    def run(content, *arguments):
        (tmp_path / "a.log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner().invoke(app_for(), ["parse", *arguments, "a.log"])

    return run


def test_request_is_printed_with_the_documented_fields(run):
    result = run(header() + w3c(urlcategory="Maps"))
    assert json.loads(result.stdout) == {
        "time": "2026-09-08T07:01:41Z",
        "client": "10.0.4.36",
        "user": "CAMPUS\\asha",
        "host": "www.maps.example",
        "ip": "203.0.113.60",
        "port": 80,
        "method": "GET",
        "status": 200,
        "referer_host": "search.example",
        "proxy_category": "Maps",
        "uploaded": 400,
        "downloaded": 9000,
        "duration_ms": 84,
        "outcome": "allowed",
    }
    assert (result.exit_code, result.stderr) == (0, "")


def test_gzipped_log_keeps_its_milliseconds_and_its_unfinished_last_line(run):
    result = run(gzip.compress(squid().replace(".000", ".250").rstrip().encode()))
    assert json.loads(result.stdout)["time"] == "2026-09-08T07:01:41.250Z"


def test_rejections_are_told_by_line_without_quoting_them(run):
    result = run(header() + w3c() + w3c(Visit(path="/secret"), date="soon") * 2 + w3c())
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 2)
    assert "a.log: 2 rejected, first at line 3: the date" in result.stderr
    assert "secret" not in result.output


def test_firewall_log_is_said_and_left(run):
    result = run("#Fields: date\ttime\tsource-ip\n2026-09-08\t07:01:41\t10.0.0.1\n")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "firewall" in result.stderr


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        ((header() + w3c()).encode("utf-16"), [], "UTF-16"),
        (w3c(), [], "#Fields"),
        (squid(), ["--format", "common"], "stated"),
        (squid(), ["--format", "apache"], "--format: expected"),
        (squid(), ["--timezone", "Mars"], "--timezone: expected"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_nothing_parsing_is_bad_input_with_its_cause(run, content, arguments, cause):
    error = run(content, *arguments).exception
    assert isinstance(error, InputError)
    assert cause in str(error)


def test_missing_file_does_not_hide_the_next(run):
    result = run(squid(), "missing.log")
    assert "missing.log: No such file" in str(result.exception)
    assert json.loads(result.stdout)["host"] == "www.maps.example"


def test_options_come_from_the_matching_source_and_flags_override_them(run, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "sources:\n- {path: '*.w3c', format: w3c}\n- {path: '*.log', timezone: Asia/Kolkata}"
    )
    assert json.loads(run(isa_native(), "-c", "c.yaml").stdout)["time"] == "2026-09-08T01:31:41Z"
    assert json.loads(run(isa_native(), "-c", "c.yaml", "--timezone", "UTC").stdout)["time"] == "2026-09-08T07:01:41Z"
    assert json.loads(run(w3c(), "--fields", " ".join(TMG)).stdout)["status"] == 200
