import json
import re

import polars as pl
import pytest

from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay
from proxywatch.tail.finished import read_finished
from tests.logs.samples import SHARED_LOGS, needs_shared_logs, parsed
from tests.support.deployment import Deployment

pytestmark = needs_shared_logs


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("tmg2010/ISALOG_20120917_WEB_002.w3c", (4996, 99, 649, 80, 160_433_599)),
        ("tmg2010/ISALOG_20120917_WEB_003.w3c", (4996, 361, 955, 54, 133_494_877)),
        ("isa2004/ISALOG_20061112_WEB_000.w3c", (38, 2, 6, 4, 173_584)),
        ("isa2000/WEBEXTD20061116.log", (76, 1, 18, 5, 132_093)),
        ("squid/tunnels.log", (593, 0, 0, 254, 18_744_736)),
        ("squid/small.log", (122, 0, 0, 47, 2_441_634)),
    ],
)
def test_real_log_gives_its_known_counts(name, counts):
    result = parsed((SHARED_LOGS / name).read_bytes())
    found = result.requests.select(
        pl.len(),
        denied=(pl.col("outcome") == "denied").sum(),
        challenged=(pl.col("outcome") == "challenged").sum(),
        hosts=pl.col("host").drop_nulls().n_unique(),
        downloaded=pl.sum("downloaded"),
    )
    assert found.row(0) == counts
    assert result.rejected.is_empty()
    assert "10.111.255.21" not in result.requests["ip"]


@pytest.mark.parametrize("folder", ["reported", "deployed"])
def test_lines_that_broke_other_tools_give_the_right_values(folder):
    logs = sorted(SHARED_LOGS.glob(f"{folder}/*.log*"))
    assert logs
    for log in logs:
        expected = json.loads(log.with_name(log.name.partition(".")[0] + ".json").read_text())
        (chunk,) = read_finished(log, parser_for(LogOptions()))
        pairs = zip(chunk.parsed.requests.to_dicts(), expected, strict=True)
        assert [{key: found[key] for key in wanted} for found, wanted in pairs] == expected, log.name
        assert set(chunk.parsed.rejected["reason"]) <= {"not_web"}


def test_under_ssl_bump_every_listed_site_alerts_and_only_those_served_got_through(tmp_path):
    log = SHARED_LOGS / "squid/ssl-bump.log"
    hosts = set(re.findall(r"[a-z0-9-]+\.example", log.read_text()))
    school = Deployment(tmp_path, hosts)
    silence_logging()
    replay(school.config, [log])
    assert set(school.told("host")) == hosts
    high = {host for host, severity in school.told("host", "severity") if severity == "high"}
    assert high == {"spliced.example", "bumped.example", "plain.example"}


@pytest.mark.parametrize("name", ["IPPEXTD20061116.log", "ISALOG_20061027_FWS_000.w3c"])
@pytest.mark.parametrize("header_lines_cut", [0, 4])
def test_firewall_log_is_left(name, header_lines_cut):
    lines = (SHARED_LOGS / "not-web" / name).read_bytes().splitlines(keepends=True)
    result = parsed(b"".join(lines[header_lines_cut:]))
    assert "firewall" in result.skipped
    assert (result.lines, result.rejected.height) == (0, 0)


@pytest.mark.parametrize("name", ["isa2004/ISALOG_20061112_WEB_000.w3c", "isa2000/WEBEXTD20061116.log"])
def test_log_of_all_fields_reads_the_same_without_its_header_and_as_native(name):
    lines = [line for line in (SHARED_LOGS / name).read_bytes().splitlines(keepends=True) if b"20081.6" not in line]
    expected = parsed(b"".join(lines)).requests.drop("line")
    body = b"".join(lines[4:])
    assert parsed(body).requests.drop("line").equals(expected)
    assert parsed(body.replace(b"\t", b", ")).requests.drop("line").equals(expected)
