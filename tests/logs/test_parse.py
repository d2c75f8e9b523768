import pytest

from proxywatch.logs.rejections import MAX_LINE, REASONS
from proxywatch.logs.request import REQUEST
from tests.logs.samples import Visit, header, parsed, squid, through_syslog, w3c

FIREWALL_HEADER = "#Fields: computer\tdate\ttime\tIP protocol\tsource\tdestination\n"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (w3c()[:70] + "\n", "field_count"),
        (w3c().rstrip() + w3c(), "field_count"),
        (w3c(date="2026-02-30"), "bad_time"),
        (w3c(date="14/12/2006"), "bad_time"),
        (w3c(date="12/14/06"), "bad_time"),
        (w3c(time="25:00:00"), "bad_time"),
        (w3c(c_ip="10.0.0"), "bad_client"),
        (w3c(sc_bytes="1,024"), "bad_number"),
        (w3c(Visit(path="/" + "a" * MAX_LINE)), "too_long"),
        ("2026/09/08 07:01:41 kid1| Starting Squid Cache\n", "not_web"),
        ("\0\0\x01\n", "not_utf8"),
    ],
    ids=lambda value: value[:14],
)
def test_bad_line_costs_that_line_only(line, reason):
    result = parsed(header() + w3c() + line + w3c())
    assert result.rejected.rows() == [(2, reason)]
    assert reason in REASONS
    assert (result.lines, result.requests["line"].to_list()) == (3, [1, 3])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ((header() + w3c()).encode("utf-16") + b"\n", "not_utf8"),
        ((header() + w3c() * 2).replace("\n", "\r") + "\n", "carriage_returns"),
        ((squid() * 3).replace("\n", "\r") + "\n", "carriage_returns"),
        (header(["date", "time", "cs-uri"]) + "2026-09-08\t07:01:41\thttp://a.example/\n", "missing_fields"),
        (header().replace("\t", ";") + w3c().replace("\t", ";"), "missing_fields"),
        ("hello\n", "unrecognised"),
    ],
    ids=lambda value: value[:14],
)
def test_file_that_cannot_be_read_names_the_cause(data, reason):
    result = parsed(data)
    assert set(result.rejected["reason"]) == {reason}
    assert result.requests.is_empty()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\t\r\n"),
        lambda text: text.replace("\n", " \n\n \n# a note\n"),
        through_syslog,
        lambda text: through_syslog(text.replace("\n", "#015\n"), "<134>Sep 18 07:01:41 (squid-1): "),
        lambda text: through_syslog(text, "2026-09-08T07:01:41.123456+02:00 proxy1 squid: "),
        lambda text: through_syslog(text, "<134>1 2026-09-08T07:01:41Z proxy1 squid 812 - - "),
    ],
)
@pytest.mark.parametrize("text", [header() + w3c() * 2, squid() * 2], ids=["w3c", "squid"])
def test_carrier_of_the_lines_changes_nothing(text, change):
    result = parsed(change(text))
    assert result.requests.drop("line").equals(parsed(text).requests.drop("line"))
    assert result.lines == 2


def test_no_lines_give_an_empty_frame_of_the_right_shape():
    result = parsed("")
    assert (result.requests.schema, result.lines, result.context, result.format) == (REQUEST, 0, "", None)


def test_firewall_header_leaves_the_file_only_at_its_start():
    assert parsed(FIREWALL_HEADER + "a\tb\n").skipped
    result = parsed(header() + w3c() + FIREWALL_HEADER + "a\tb\n" + header() + w3c())
    assert (result.skipped, result.requests.height, result.rejected.rows()) == (None, 2, [(3, "not_web")])


def test_native_firewall_log_is_left():
    assert parsed("EDGE, 9/8/2026, 7:01:41, UDP, 10.0.0.1:137, 10.0.0.255:137, Denied\n").skipped
