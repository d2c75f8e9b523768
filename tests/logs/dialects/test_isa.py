from datetime import UTC, datetime

import pytest

from proxywatch.logs.dialects import isa_fields
from tests.logs.samples import RECORD, TMG, Visit, header, isa_native, parsed, request, w3c, w3c_request

NO_ACTION = isa_fields.ISA_2000


@pytest.mark.parametrize(
    ("names", "user", "status", "action", "outcome"),
    [
        (TMG, "asha", 407, "Allowed", "challenged"),
        (TMG, "anonymous", 12209, "Denied", "challenged"),
        (TMG, "Anonymous", 5, "Failed", "challenged"),
        (TMG, "asha", 12209, "Denied", "denied"),
        (TMG, "anonymous", 12232, "Denied", "denied"),
        (TMG, "asha", 10060, "Failed", "failed"),
        (TMG, "asha", 403, "Allowed", "allowed"),
        (NO_ACTION, "asha", 12209, None, "denied"),
        (NO_ACTION, "asha", 12217, None, "denied"),
        (NO_ACTION, "asha", 64, None, "failed"),
        (NO_ACTION, "asha", 995, None, "failed"),
        (NO_ACTION, "asha", 3_221_487_629, None, "failed"),
        (NO_ACTION, "asha", 0, None, "allowed"),
        (NO_ACTION, "asha", 503, None, "allowed"),
        (NO_ACTION, "asha", "-", None, "allowed"),
    ],
)
def test_outcome_follows_action_status_and_user(names, user, status, action, outcome):
    assert w3c_request(names=names, cs_username=user, sc_status=status, action=action)["outcome"] == outcome


@pytest.mark.parametrize("sizes", ["cs-bytes\tsc-bytes", "sc-bytes\tcs-bytes"])
def test_first_size_is_the_upload_whatever_its_name(sizes):
    found = request(f"#Fields: c-ip\tdate\ttime\tr-host\t{sizes}\n10.0.0.1\t2026-09-08\t07:01:41\ta.example\t1\t2\n")
    assert (found["uploaded"], found["downloaded"]) == (1, 2)


def test_lone_size_is_not_guessed_at():
    found = w3c_request(names=[name for name in TMG if name != "cs-bytes"])
    assert (found["uploaded"], found["downloaded"]) == (None, None)


@pytest.mark.parametrize(
    ("changes", "destination"),
    [
        ({"urldesthost": "Stated.example", "r_host": "other.example"}, ("stated.example", RECORD.ip, 80)),
        ({"r_host": "other.example"}, (RECORD.host, RECORD.ip, 80)),
        ({"cs_uri": "/only/a/path", "r_host": "other.example", "r_port": 81}, ("other.example", RECORD.ip, 81)),
        ({"cs_uri": "-"}, (None, RECORD.ip, 80)),
        ({"r_ip": "10.4.0.1", "r_port": 8080}, (RECORD.host, None, 80)),
        ({"s_object_source": "Upstream", "r_port": 3128}, (RECORD.host, None, 80)),
        ({"s_object_source": "Member"}, (RECORD.host, None, 80)),
        ({"cs_uri": "http://198.51.100.7/", "r_ip": "10.4.0.1"}, (None, "198.51.100.7", 80)),
        ({"cs_uri": "http://198.51.100.7/", "urldesthost": "a.example"}, ("a.example", "198.51.100.7", 80)),
        ({"cs_uri": "http://10.4.0.1/", "r_ip": "10.4.0.1"}, (None, None, 80)),
    ],
)
def test_destination_is_the_origin_and_never_a_proxy(changes, destination):
    found = w3c_request(**changes)
    assert (found["host"], found["ip"], found["port"]) == destination


@pytest.mark.parametrize("changes", [{"c_ip": "-", "cs_username": "anonymous"}, {"s_svcname": "W3ReverseProxy"}])
def test_traffic_that_is_no_browsing_is_counted_but_not_rejected(changes):
    result = parsed(header() + w3c(**changes))
    assert (result.lines, result.requests.height, result.rejected.height) == (1, 0, 0)


def test_each_fields_line_applies_from_there_on():
    backwards = TMG[::-1]
    text = header() + w3c() + header(isa_fields.PAPER) + w3c(names=isa_fields.PAPER) + header() + w3c()
    result = parsed(text + header([name.upper() for name in backwards]) + w3c(names=backwards))
    assert result.requests.select("line", "host").rows() == [(line, RECORD.host) for line in (1, 3, 5, 7)]


def test_papers_log_needs_no_header_and_has_american_dates():
    found = request(w3c(names=isa_fields.PAPER, date="12/14/2006", time="9:05:00"), timezone="Asia/Kolkata")
    assert found["time"] == datetime(2006, 12, 14, 9, 5, tzinfo=UTC)


def test_log_without_a_header_asks_for_its_fields_and_then_parses():
    assert parsed(w3c()).rejected.rows() == [(0, "no_header")]
    assert request(w3c(), fields=" ".join(TMG)) == w3c_request() | {"line": 0}


def test_gmt_time_serves_where_date_and_time_are_not_logged():
    text = "10.0.0.1\t2026-09-08 07:01:41\ta.example\n"
    assert request(text, fields="c-ip, GMT Time, r-host")["time"] == RECORD.time


def test_garbled_year_is_taken_from_the_header_only_if_the_day_agrees():
    start = "#Date: 2026-09-08 00:00:00\n" + header()
    assert request(start + w3c(date="20x.26-09-08"))["time"] == RECORD.time
    assert parsed(start + w3c(date="20x.26-09-09")).rejected["reason"].to_list() == ["bad_time"]


@pytest.mark.parametrize("names", [isa_fields.ISA_2000, isa_fields.ISA_2004, isa_fields.ISA_2006, isa_fields.TMG])
def test_native_format_of_each_version_is_read_in_local_time(names):
    found = request(isa_native(Visit(denied=True), names, "Asia/Kolkata"), timezone="Asia/Kolkata")
    assert (found["time"], found["outcome"], found["browser"]) == (RECORD.time, "denied", True)


def test_native_tmg_gives_its_later_fields_despite_commas_in_the_rule():
    line = isa_native(names=isa_fields.TMG, urlcategory="Games", urldesthost="b.example", action="Failed")
    found = request(line)
    assert (found["proxy_category"], found["host"], found["outcome"]) == ("Games", "b.example", "failed")


@pytest.mark.parametrize(
    ("date", "utc"),
    [("10/25/2026", datetime(2026, 10, 25, 0, 30)), ("3/29/2026", datetime(2026, 3, 29, 1, 30))],
    ids=["repeated", "skipped"],
)
def test_hour_of_a_clock_change_is_not_lost(date, utc):
    assert request(isa_native(date=date, time="2:30:00"), timezone="Europe/Berlin")["time"] == utc.replace(tzinfo=UTC)
