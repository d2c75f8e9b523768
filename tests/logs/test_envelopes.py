import json

import pytest

from tests.logs.samples import Visit, combined, header, parsed, squid, w3c

LOGS = {
    "w3c": header() + w3c() + w3c(Visit(user="Zoë", denied=True)),
    "squid": squid() + squid(Visit(tunnel=True)),
    "combined": combined() + combined(Visit(agent='a "quoted" \\ agent')),
}


def syslog(prefix):
    return lambda line: prefix + line.replace("\t", "#011")


def docker(line):
    return json.dumps({"log": f"{line}\n", "stream": "stdout", "time": "2026-09-08T07:01:41.5Z"}, separators=",:")


def journal(message):
    return json.dumps({"_CMDLINE": 'a "MESSAGE":"b"', "MESSAGE": message, "__CURSOR": "s=1"})


ENVELOPES = {
    "docker": docker,
    "journal": journal,
    "journal, bytes": lambda line: journal(list(line.encode())),
    "compose": "squid-1  | ".__add__,
    "compose, coloured": "\x1b[36mproxy_1  |\x1b[0m ".__add__,
    "compose, stamped": "squid | 2026-09-08T07:01:41.123456789Z ".__add__,
    "containerd": "2026-09-08T07:01:41.123456789+02:00 stdout F ".__add__,
    "snare": "edge02\tISAWebLog\t0\t".__add__,
    "snare, through syslog": syslog("<13>Sep  8 09:01:41 EDGE02 ISAWebLog#0113#011"),
    "kiwi": "2026-09-08 07:01:41\tLocal4.Info\t10.0.0.2\tsquid[8]: ".__add__,
    "no host": syslog("Sep  8 07:01:41 squid[812]: "),
    "priority alone": syslog("<134>(squid-1): "),
    "framed": syslog("212 <134>Sep  8 07:01:41 gate squid: "),
    "year": syslog("Sep  8 2026 07:01:41 gate squid: "),
    "busybox": syslog("Tue Sep  8 07:01:41 2026 local4.info squid[8]: "),
    "freebsd": syslog("Sep  8 07:01:41 <local4.info> gate squid[8]: "),
    "facility last": syslog("Sep  8 07:01:41 gate squid 86 [local0.info] "),
    "short-iso": syslog("2026-09-08T07:01:41+0200 gate squid[8]: "),
    "short-full": syslog("Tue 2026-09-08 07:01:41 CEST gate squid[8]: "),
    "short-unix": syslog("1788850901.204000 gate squid[8]: "),
    "rfc 5424": syslog('<166>1 2026-09-08T07:01:41+02:00 fw.example (squid-1) 8 - [meta sequenceId="1"] '),
    "syslog in docker": lambda line: docker(f"Sep  8 07:01:41 gate squid[8]: {line}"),
}


def wrapped(text, wrap):
    return "".join(f"{wrap(line)}\n" for line in text.splitlines())


@pytest.mark.parametrize("log", LOGS)
def test_envelopes_change_nothing_even_when_mixed(log):
    expected = parsed(LOGS[log]).requests.drop("line").rows()
    for name, wrap in ENVELOPES.items():
        assert parsed(wrapped(LOGS[log], wrap)).requests.drop("line").rows() == expected, name
    mixed = parsed("".join(wrapped(LOGS[log], wrap) for wrap in (str, *ENVELOPES.values())))
    assert mixed.requests.drop("line").rows() == expected * (len(ENVELOPES) + 1)


def test_syslog_without_a_tag_is_known_by_the_line_after_it():
    assert parsed("Sep  8 07:01:41 gate " + squid()).requests.equals(parsed(squid()).requests)


@pytest.mark.parametrize("damaged", [docker(squid())[:40], journal(None), journal([999]), '{"log":"\\ud800 \\x"}'])
def test_damaged_envelope_costs_its_line_only(damaged):
    result = parsed(wrapped(squid(), docker) + f"{damaged}\n" + wrapped(squid(), journal))
    assert (result.requests.height, result.rejected.rows()) == (2, [(1, "unrecognised")])


def test_stated_format_that_looks_like_an_envelope_is_read_with_one_and_without():
    line = "2026-09-08T07:01:41+0000 10.0.0.1 squid: http://a.example/\n"
    result = parsed(line + wrapped(line, docker), logformat="%{%FT%T%z}tl %>a squid: %ru")
    assert result.requests["host"].to_list() == ["a.example"] * 2
